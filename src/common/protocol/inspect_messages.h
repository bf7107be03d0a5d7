/* inspect_messages.h: requests and answers about frames, threads, source files and GPU kernels.
 *
 * Texts that are const are interned. */
#pragma once

#include "common/model/schema.h"
#include "common/model/task_state.h"

/* Parts of several messages. */

/** Where a frame is. */
typedef struct {
    const char *function; /* Shortened for display. NULL if unknown. */
    const char *file;
    uint32_t line;      /* 0 if unknown. */
    const char *module; /* The program's or library's name. Set only if the line is unknown. */
    const char *source; /* The text of the line, or NULL. */
} RkPlace;

/** A kernel's thread, by indices such as "12" or "(1,2,0)". @block is NULL on the host. */
typedef struct {
    char *block, *thread;
} RkGpuFocus;

/** An index that an AMD GPU has not recorded, since the wave began before the debugger came. */
#define RK_GPU_UNKNOWN_INDEX "?"

/** Why a stop or a value on a GPU is not what the user may expect. */
typedef enum {
    RK_GPU_ADVICE_NONE,
    RK_GPU_ADVICE_IMPRECISE_FAULT,
    RK_GPU_ADVICE_NO_LINES_CUDA,
    RK_GPU_ADVICE_NO_LINES_ROCM,
    RK_GPU_ADVICE_NO_VARIABLES_CUDA,
    RK_GPU_ADVICE_NO_VARIABLES_ROCM,
    RK_GPU_ADVICE_VALUE_UNAVAILABLE,
    RK_GPU_ADVICE_NOT_IN_DUMP,
    RK_GPU_ADVICE_UNPLACED_FAULT,  /* The GPU has not recorded the instruction that raised it. */
    RK_GPU_ADVICE_WARP_ENDED,      /* The threads at fault had ended when the GPU stopped. */
    RK_GPU_ADVICE_UNKNOWN_INDICES, /* See RK_GPU_UNKNOWN_INDEX. */
} RkGpuAdvice;

extern const RkSchema rk_place_schema, rk_gpu_focus_schema;
extern const RkEnum rk_gpu_advice_enum;

/* Requests. */

/** Selects a frame of the selected thread. Answered by RkSelectedFrame. */
typedef struct {
    enum RkFrameChoice {
        RK_FRAME_AT_LEVEL, /* @number is the debugger's level. */
        RK_FRAME_OUTWARDS, /* By @number frames from the selected one; inwards if negative. */
        RK_FRAME_AT_PLACE, /* The innermost frame in @place, a function or FILE:LINE. */
        RK_FRAME_IN_LIST,  /* @number is an index into the RkFrameList. This is not answered. */
    } choice;
    int32_t number;
    char *place;
} RkSelectFrame;

/** Answered by RkSelectedFrame. */
typedef struct {
    uint32_t number; /* As in RkThreadList. */
} RkSelectThread;

/** Answered by RkGpuSelection. An index that is NULL stays as it is. */
typedef struct {
    char *block, *thread;
} RkSelectGpuThread;

/** Answered by RkSourceListing. */
typedef struct {
    uint32_t line; /* To list around. 0 for the selected line, or to go on from the last listing. */
} RkListSource;

typedef enum {
    RK_LIST_FRAMES,      /* Answered by RkFrameList. */
    RK_LIST_THREADS,     /* RkThreadList */
    RK_LIST_CALLS,       /* RkLineCalls */
    RK_LIST_GPU_DEVICES, /* RkGpuDeviceList */
    RK_LIST_GPU_KERNELS, /* RkGpuKernelList */
    RK_LIST_GPU_THREADS, /* An RkGpuThreadsAt for each place, or an empty RkGpuKernelList. */
    RK_LIST_TASKS,       /* RkTaskList */
} RkListTopic;

/** Asks a stopped rank for one of its lists. */
typedef struct {
    RkListTopic topic;
} RkListItems;

extern const RkSchema rk_select_frame_schema, rk_select_thread_schema, rk_select_gpu_thread_schema,
    rk_list_source_schema, rk_list_items_schema;

/** Has no fields, and is for running ranks too. Answered by an RkSourceFile for each file. */
extern const RkSchema rk_list_source_files_schema;

/** Has no fields. Like RK_LIST_FRAMES, but for each of the threads that the operation names. */
extern const RkSchema rk_list_thread_frames_schema;

/* Answers. */

/** The level is left out, since how deep a rank is inside MPI changes from moment to moment. */
typedef struct {
    RkPlace place;
} RkSelectedFrame;

/** The frames that a person is shown, from the innermost of the user's own outwards. */
typedef struct {
    GPtrArray *frames;  /* RkPlace, without the source. */
    const char *callee; /* The function that the first has called, or NULL. */
    /* The first is the place of a GPU's fault, and no frame. It has the variables of the second. */
    bool begins_with_fault;
    bool is_warp_at_fault; /* The frames are those of the warp that has had it. */
    uint32_t n_earlier; /* The last ones are those of the exceptions that have led to this one. */
} RkFrameList;

typedef struct {
    uint32_t number; /* From 1, oldest first. A thread keeps it when others end. */
    bool is_selected;
    RkPlace place; /* Of the innermost frame of the user's own, without the source. */
    char *name;    /* NULL if it has none, or that of the first thread. */
} RkListedThread;

typedef struct {
    GPtrArray *threads; /* RkListedThread. Only the host's. */
} RkThreadList;

typedef struct {
    const char *name;
    RkTaskState state;
    const char *awaited; /* The task that it awaits, or NULL. */
    RkPlace place;       /* Of the innermost frame of the user's own. */
    const char *callee;  /* The coroutine that this frame awaits, or NULL. */
} RkListedTask;

/** asyncio's unfinished tasks. */
typedef struct {
    GPtrArray *tasks; /* RkListedTask */
    bool is_cut;      /* There are more. */
} RkTaskList;

extern const RkSchema rk_listed_task_schema, rk_task_list_schema;

typedef struct {
    uint32_t first_line;
    uint32_t selected_line; /* 0 if it is not among these. */
    char **lines;
    const char *missing_file; /* If the rank's host lacks it, the front end finds the lines. */
} RkSourceListing;

/** One of the user's source files that the debug information names. */
typedef struct {
    const char *path;
} RkSourceFile;

typedef struct {
    char *name; /* As `step` takes it. */
    char *text; /* The call as it is written. */
} RkLineCall;

typedef struct {
    GPtrArray *calls; /* RkLineCall */
} RkLineCalls;

typedef struct {
    RkGpuFocus focus;
    RkPlace place;
    RkPlace *warp_place; /* As in RkStop. */
} RkGpuSelection;

/** Its texts are the debugger's, or "?". A device has either multiprocessors or cores. */
typedef struct {
    const char *number, *name, *architecture;
    const char *multiprocessors, *cores;
} RkGpuDevice;

typedef struct {
    GPtrArray *devices; /* RkGpuDevice */
} RkGpuDeviceList;

typedef struct {
    const char *name;
    char *grid, *block; /* The launch's shape: "4", or "(4,2,1)". */
    int64_t running_blocks, blocks;
} RkGpuKernel;

typedef struct {
    GPtrArray *kernels; /* RkGpuKernel */
    /* Some waves have RK_GPU_UNKNOWN_INDEX. Their kernels and blocks are not counted. */
    bool has_unknown_waves;
} RkGpuKernelList;

/** The threads of one kernel that are at one place. */
typedef struct {
    const char *kernel, *region; /* See common/model/gpu_threads.h. */
    uint32_t count;
    RkGpuFocus first; /* Empty if no lane is active. */
    RkPlace place;
    uint32_t thread; /* If the first's indices are unknown, its wave's number for `thread`. */
} RkGpuThreadsAt;

/** Follows the RkGpuThreadsAt answers if a GPU may have threads at more places. */
typedef struct {
    uint32_t shown;
} RkGpuPlacesOmitted;

/** Why one of the requests above has failed. */
typedef struct {
    enum RkInspectProblem {
        RK_INSPECT_NO_INNER_FRAME,
        RK_INSPECT_NO_OUTER_FRAME,
        RK_INSPECT_NO_FRAME_AT, /* @name is the place. */
        RK_INSPECT_NO_THREAD,   /* @number is the thread's. */
        RK_INSPECT_NO_LINES,
        RK_INSPECT_UNREADABLE_FILE, /* @name is its path. */
        RK_INSPECT_PAST_END,        /* Of the file @name, which has @number lines. */
        RK_INSPECT_NO_SOURCE_FOR_CALLS,
        RK_INSPECT_NO_GPU_SUPPORT,
        RK_INSPECT_NO_GPU_THREAD,
        RK_INSPECT_UNKNOWN_GPU_THREAD, /* It may be in a wave whose indices are unknown. */
        RK_INSPECT_NO_THREADS,         /* @name is the set. */
    } problem;
    char *name;
    uint32_t number;
} RkInspectRefusal;

extern const RkSchema rk_selected_frame_schema, rk_frame_list_schema, rk_listed_thread_schema,
    rk_thread_list_schema, rk_source_listing_schema, rk_source_file_schema, rk_line_call_schema,
    rk_line_calls_schema, rk_gpu_selection_schema, rk_gpu_device_schema, rk_gpu_device_list_schema,
    rk_gpu_kernel_schema, rk_gpu_kernel_list_schema, rk_gpu_threads_at_schema,
    rk_gpu_places_omitted_schema, rk_inspect_refusal_schema;

/** The schemas of the answers above, ending in NULL. */
extern const RkSchema *const rk_inspect_answers[];
