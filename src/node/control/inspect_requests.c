/* inspect_requests.c: serves the requests about frames, threads, source files and GPU kernels. */
#include "common/base/scoped.h"
#include "node/control/frame_selection.h"
#include "node/control/gpu_threads.h"
#include "node/control/line_calls.h"
#include "node/control/python_task_list.h"
#include "node/control/rank_call.h"
#include "node/control/run_control.h"
#include "node/control/source_listing.h"
#include "node/control/thread_selection.h"

static void select_frame(const RkRankCall *call)
{
    rk_frames_select(call->inferiors, call->body, call->answers);
}

static void select_thread(const RkRankCall *call)
{
    const RkSelectThread *request = call->body;
    rk_inferiors_pause(call->inferiors);
    rk_threads_select(call->inferiors, request->number, call->answers);
}

static void select_gpu_thread(const RkRankCall *call)
{
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        rk_gpu_select(inferior, call->body, call->answers);
    }
}

static void list_source(const RkRankCall *call)
{
    const RkListSource *request = call->body;
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        rk_source_list(inferior, request->line, call->answers);
    }
}

static void read_source(const RkRankCall *call)
{
    RK_FOREACH (const RkInferior, inferior, call->inferiors) {
        rk_source_read(inferior, call->body, call->answers);
    }
}

static void list_source_files(const RkRankCall *call)
{
    rk_source_list_files(call->inferiors, call->answers);
}

static void list_thread_frames(const RkRankCall *call)
{
    rk_frames_list(call->inferiors, call->answers);
}

static void list_items(const RkRankCall *call)
{
    RkListTopic topic = ((const RkListItems *)call->body)->topic;
    switch (topic) {
    case RK_LIST_FRAMES:
        rk_frames_list(call->inferiors, call->answers);
        break;
    case RK_LIST_THREADS:
        rk_inferiors_pause(call->inferiors);
        rk_threads_list(call->inferiors, call->answers);
        break;
    case RK_LIST_CALLS:
        RK_FOREACH (RkInferior, inferior, call->inferiors) {
            rk_calls_list(inferior, call->answers);
        }
        break;
    case RK_LIST_TASKS:
        rk_inferiors_pause(call->inferiors);
        RK_FOREACH (const RkInferior, inferior, call->inferiors) {
            rk_python_tasks_list(inferior, call->answers);
        }
        break;
    case RK_LIST_GPU_DEVICES:
    case RK_LIST_GPU_KERNELS:
    case RK_LIST_GPU_THREADS:
        RK_FOREACH (RkInferior, inferior, call->inferiors) {
            rk_gpu_list(inferior, topic, call->answers);
        }
        break;
    }
}

const RkRankHandler rk_inspect_handlers[] = {
    {.run = select_frame, .needs_stop = true, .schema = &rk_select_frame_schema},
    {.run = select_thread, .needs_stop = true, .schema = &rk_select_thread_schema},
    {.run = select_gpu_thread, .needs_stop = true, .schema = &rk_select_gpu_thread_schema},
    {.run = list_source, .needs_stop = true, .schema = &rk_list_source_schema},
    {.run = read_source, .may_be_dropped = true, .schema = &rk_read_source_schema},
    {.run = list_source_files, .schema = &rk_list_source_files_schema},
    {.run = list_items, .needs_stop = true, .schema = &rk_list_items_schema},
    {.run = list_thread_frames, .needs_stop = true, .schema = &rk_list_thread_frames_schema},
    {NULL},
};
