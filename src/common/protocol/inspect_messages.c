#include "common/protocol/inspect_messages.h"

#include "common/protocol/message.h"

const RkSchema rk_place_schema = RK_SCHEMA(
    Place, RK_FIELD(RkPlace, function, TEXT), RK_FIELD(RkPlace, file, TEXT),
    RK_FIELD(RkPlace, line, U32), RK_FIELD(RkPlace, module, TEXT), RK_FIELD(RkPlace, source, TEXT));

const RkSchema rk_gpu_focus_schema =
    RK_SCHEMA(GpuFocus, RK_FIELD(RkGpuFocus, block, STRING), RK_FIELD(RkGpuFocus, thread, STRING));

const RkEnum rk_gpu_advice_enum =
    RK_ENUM(GpuAdvice, "none", "imprecise_fault", "no_lines_cuda", "no_lines_rocm",
            "no_variables_cuda", "no_variables_rocm", "value_unavailable", "not_in_dump",
            "unplaced_fault", "warp_ended", "unknown_indices");

static const RkEnum frame_choices =
    RK_ENUM(FrameChoice, "at_level", "outwards", "at_place", "in_list");

const RkSchema rk_select_frame_schema =
    RK_SCHEMA(SelectFrame, RK_FIELD(RkSelectFrame, choice, ENUM, .enumeration = &frame_choices),
              RK_FIELD(RkSelectFrame, number, I32), RK_FIELD(RkSelectFrame, place, STRING));

const RkSchema rk_select_thread_schema =
    RK_SCHEMA(SelectThread, RK_FIELD(RkSelectThread, number, U32));

const RkSchema rk_select_gpu_thread_schema =
    RK_SCHEMA(SelectGpuThread, RK_FIELD(RkSelectGpuThread, block, STRING),
              RK_FIELD(RkSelectGpuThread, thread, STRING));

const RkSchema rk_list_source_schema = RK_SCHEMA(ListSource, RK_FIELD(RkListSource, line, U32));

static const RkEnum list_topics = RK_ENUM(ListTopic, "frames", "threads", "calls", "gpu_devices",
                                          "gpu_kernels", "gpu_threads", "tasks");

const RkSchema rk_list_items_schema =
    RK_SCHEMA(ListItems, RK_FIELD(RkListItems, topic, ENUM, .enumeration = &list_topics));

const RkSchema rk_list_thread_frames_schema = RK_EMPTY_SCHEMA(ListThreadFrames);

const RkSchema rk_list_source_files_schema = {"ListSourceFiles", 1, (const RkField[]){{NULL}}};

const RkSchema rk_selected_frame_schema =
    RK_SCHEMA(SelectedFrame, RK_FIELD(RkSelectedFrame, place, STRUCT, .schema = &rk_place_schema,
                                      .required = true));

const RkSchema rk_frame_list_schema = RK_SCHEMA(
    FrameList, RK_FIELD(RkFrameList, frames, LIST, .schema = &rk_place_schema, .required = true),
    RK_FIELD(RkFrameList, callee, TEXT), RK_FIELD(RkFrameList, begins_with_fault, BOOL),
    RK_FIELD(RkFrameList, is_warp_at_fault, BOOL), RK_FIELD(RkFrameList, n_earlier, U32));

const RkSchema rk_listed_thread_schema = RK_SCHEMA(
    ListedThread, RK_FIELD(RkListedThread, number, U32, .required = true),
    RK_FIELD(RkListedThread, is_selected, BOOL, .required = true),
    RK_FIELD(RkListedThread, name, STRING),
    RK_FIELD(RkListedThread, place, STRUCT, .schema = &rk_place_schema, .required = true));

const RkSchema rk_thread_list_schema =
    RK_SCHEMA(ThreadList, RK_FIELD(RkThreadList, threads, LIST, .schema = &rk_listed_thread_schema,
                                   .required = true));

const RkSchema rk_listed_task_schema =
    RK_SCHEMA(ListedTask, RK_FIELD(RkListedTask, name, TEXT, .required = true),
              RK_FIELD(RkListedTask, state, ENUM, .enumeration = &rk_task_state_enum),
              RK_FIELD(RkListedTask, awaited, TEXT),
              RK_FIELD(RkListedTask, place, STRUCT, .schema = &rk_place_schema, .required = true),
              RK_FIELD(RkListedTask, callee, TEXT));

const RkSchema rk_task_list_schema = RK_SCHEMA(
    TaskList, RK_FIELD(RkTaskList, tasks, LIST, .schema = &rk_listed_task_schema, .required = true),
    RK_FIELD(RkTaskList, is_cut, BOOL));

const RkSchema rk_source_listing_schema = RK_SCHEMA(
    SourceListing, RK_FIELD(RkSourceListing, first_line, U32, .required = true),
    RK_FIELD(RkSourceListing, selected_line, U32), RK_FIELD(RkSourceListing, lines, STRINGS),
    RK_FIELD(RkSourceListing, missing_file, TEXT));

const RkSchema rk_source_file_schema =
    RK_SCHEMA(SourceFile, RK_FIELD(RkSourceFile, path, TEXT, .required = true));

const RkSchema rk_line_call_schema =
    RK_SCHEMA(LineCall, RK_FIELD(RkLineCall, name, STRING, .required = true),
              RK_FIELD(RkLineCall, text, STRING, .required = true));

const RkSchema rk_line_calls_schema =
    RK_SCHEMA(LineCalls,
              RK_FIELD(RkLineCalls, calls, LIST, .schema = &rk_line_call_schema, .required = true));

const RkSchema rk_gpu_selection_schema = RK_SCHEMA(
    GpuSelection,
    RK_FIELD(RkGpuSelection, focus, STRUCT, .schema = &rk_gpu_focus_schema, .required = true),
    RK_FIELD(RkGpuSelection, place, STRUCT, .schema = &rk_place_schema, .required = true),
    RK_FIELD(RkGpuSelection, warp_place, POINTER, .schema = &rk_place_schema));

const RkSchema rk_gpu_device_schema =
    RK_SCHEMA(GpuDevice, RK_FIELD(RkGpuDevice, number, TEXT, .required = true),
              RK_FIELD(RkGpuDevice, name, TEXT, .required = true),
              RK_FIELD(RkGpuDevice, architecture, TEXT, .required = true),
              RK_FIELD(RkGpuDevice, multiprocessors, TEXT), RK_FIELD(RkGpuDevice, cores, TEXT));

const RkSchema rk_gpu_device_list_schema =
    RK_SCHEMA(GpuDeviceList, RK_FIELD(RkGpuDeviceList, devices, LIST,
                                      .schema = &rk_gpu_device_schema, .required = true));

const RkSchema rk_gpu_kernel_schema =
    RK_SCHEMA(GpuKernel, RK_FIELD(RkGpuKernel, name, TEXT, .required = true),
              RK_FIELD(RkGpuKernel, grid, STRING, .required = true),
              RK_FIELD(RkGpuKernel, block, STRING, .required = true),
              RK_FIELD(RkGpuKernel, running_blocks, I64, .required = true),
              RK_FIELD(RkGpuKernel, blocks, I64, .required = true));

const RkSchema rk_gpu_kernel_list_schema = RK_SCHEMA(
    GpuKernelList,
    RK_FIELD(RkGpuKernelList, kernels, LIST, .schema = &rk_gpu_kernel_schema, .required = true),
    RK_FIELD(RkGpuKernelList, has_unknown_waves, BOOL));

const RkSchema rk_gpu_threads_at_schema = RK_SCHEMA(
    GpuThreadsAt, RK_FIELD(RkGpuThreadsAt, kernel, TEXT, .required = true),
    RK_FIELD(RkGpuThreadsAt, region, TEXT), RK_FIELD(RkGpuThreadsAt, count, U32, .required = true),
    RK_FIELD(RkGpuThreadsAt, first, STRUCT, .schema = &rk_gpu_focus_schema, .required = true),
    RK_FIELD(RkGpuThreadsAt, place, STRUCT, .schema = &rk_place_schema, .required = true),
    RK_FIELD(RkGpuThreadsAt, thread, U32));

const RkSchema rk_gpu_places_omitted_schema =
    RK_SCHEMA(GpuPlacesOmitted, RK_FIELD(RkGpuPlacesOmitted, shown, U32, .required = true));

static const RkEnum problems =
    RK_ENUM(InspectProblem, "no_inner_frame", "no_outer_frame", "no_frame_at", "no_thread",
            "no_lines", "unreadable_file", "past_end", "no_source_for_calls", "no_gpu_support",
            "no_gpu_thread", "unknown_gpu_thread", "no_threads");

const RkSchema rk_inspect_refusal_schema =
    RK_SCHEMA(InspectRefusal, RK_FIELD(RkInspectRefusal, problem, ENUM, .enumeration = &problems),
              RK_FIELD(RkInspectRefusal, name, STRING), RK_FIELD(RkInspectRefusal, number, U32));

const RkSchema *const rk_inspect_answers[] = {
    &rk_selected_frame_schema,  &rk_frame_list_schema,
    &rk_thread_list_schema,     &rk_task_list_schema,
    &rk_source_listing_schema,  &rk_source_file_schema,
    &rk_line_calls_schema,      &rk_gpu_selection_schema,
    &rk_gpu_device_list_schema, &rk_gpu_kernel_list_schema,
    &rk_gpu_threads_at_schema,  &rk_gpu_places_omitted_schema,
    &rk_inspect_refusal_schema, NULL};
