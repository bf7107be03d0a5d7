/* inspect_requests.c: serves the requests about frames, threads, source files and GPU kernels. */
#include "node/control/line_calls.h"
#include "node/control/rank_call.h"
#include "node/control/run_control.h"
#include "node/gdb/frames.h"
#include "node/gdb/gpu.h"
#include "node/gdb/inspect.h"
#include "node/gdb/libraries.h"
#include "node/gdb/threads.h"

static void select_frame(const RkRankCall *call)
{
    rk_places_move(call->pool, call->inferiors, call->number, false, call->answers);
}

static void move_up(const RkRankCall *call)
{
    rk_places_move(call->pool, call->inferiors, call->number, true, call->answers);
}

static void select_function(const RkRankCall *call)
{
    rk_places_move_to(call->inferiors, call->text, call->answers);
}

static void list_frames(const RkRankCall *call)
{
    rk_places_list(call->inferiors, call->answers);
}

static void select_depth(const RkRankCall *call)
{
    rk_places_move_to_depth(call->pool, call->inferiors, call->number);
}

static void select_thread(const RkRankCall *call)
{
    rk_run_control_pause(call->pool, call->inferiors);
    rk_threads_select(call->pool, call->inferiors, call->number, call->answers);
}

static void list_threads(const RkRankCall *call)
{
    rk_run_control_pause(call->pool, call->inferiors);
    rk_threads_list(call->inferiors, call->answers);
}

static void list_source(const RkRankCall *call)
{
    rk_inspect_list(call->inferiors, call->number, call->answers);
}

static void list_sources(const RkRankCall *call)
{
    rk_libraries_list_sources(call->inferiors, call->answers);
}

static void list_calls(const RkRankCall *call)
{
    rk_calls_list(call->inferiors, call->answers);
}

static void select_gpu_thread(const RkRankCall *call)
{
    rk_gpu_select(call->inferiors, call->text, call->argument, call->answers);
}

static void list_gpu(const RkRankCall *call)
{
    rk_gpu_list(call->inferiors, call->text, call->answers);
}

const RkRankHandler rk_inspect_handlers[] = {
    {"frame", select_frame, true},
    {"up", move_up, true},
    {"function", select_function, true},
    {"stack", list_frames, true},
    {"depth", select_depth, true},
    {"thread", select_thread, true},
    {"threads", list_threads, true},
    {"list", list_source, true},
    {"sources", list_sources},
    {"calls", list_calls, true},
    {"gpu", select_gpu_thread, true},
    {"gpu-list", list_gpu, true},
    {NULL},
};
