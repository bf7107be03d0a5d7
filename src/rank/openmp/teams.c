/* teams.c: parallel regions, and how their threads wait for each other. */
#include "rank/openmp/order.h"
#include "rank/openmp/runtime.h"

typedef struct {
    void *reductions; // The runtime looks for these at the start of a region's data.
    void (*body)(void *data);
    void *data;
    RkToken start;
    RkTask task;
} Region;

// The runtime's last barrier comes after this, and may yet run tasks.
static void run_body(void *data)
{
    const Region *region = data;
    RkTask outer = rk_task;
    rk_task = region->task;
    rk_task.children = rk_token_new();
    rk_acquire(region->start);
    region->body(region->data);
    rk_release(rk_task.barrier);
    rk_task = outer;
}

static long run_region(RkRuntimeFunction *original, RkArguments *arguments, void *reductions)
{
    Region region = {reductions,
                     (void (*)(void *))arguments->at[0],
                     (void *)arguments->at[1],
                     rk_token_new(),
                     {rk_token_new(), rk_token_new(), rk_token_new()}};
    arguments->at[0] = (long)run_body;
    arguments->at[1] = (long)&region;
    rk_release(region.start);
    long result = rk_runtime_call(original, arguments);
    rk_follow_tasks(region.task.barrier);
    rk_acquire(region.task.next_barrier);
    return result;
}

static long run_plain_region(RkRuntimeFunction *original, RkArguments *arguments)
{
    return run_region(original, arguments, NULL);
}

static long run_reducing_region(RkRuntimeFunction *original, RkArguments *arguments)
{
    return run_region(original, arguments, *(void **)arguments->at[1]);
}

RK_WRAP(GOMP_parallel, run_plain_region)
RK_WRAP(GOMP_parallel_sections, run_plain_region)
RK_WRAP(GOMP_parallel_loop_static, run_plain_region)
RK_WRAP(GOMP_parallel_loop_dynamic, run_plain_region)
RK_WRAP(GOMP_parallel_loop_guided, run_plain_region)
RK_WRAP(GOMP_parallel_loop_runtime, run_plain_region)
RK_WRAP(GOMP_parallel_loop_nonmonotonic_dynamic, run_plain_region)
RK_WRAP(GOMP_parallel_loop_nonmonotonic_guided, run_plain_region)
RK_WRAP(GOMP_parallel_loop_nonmonotonic_runtime, run_plain_region)
RK_WRAP(GOMP_parallel_loop_maybe_nonmonotonic_runtime, run_plain_region)
RK_WRAP(GOMP_parallel_reductions, run_reducing_region)

static long pass_barrier(RkRuntimeFunction *original, RkArguments *arguments)
{
    RkToken barrier = rk_task.barrier;
    rk_release(barrier);
    long result = rk_runtime_call(original, arguments);
    rk_follow_tasks(barrier);
    rk_task.barrier = rk_task.next_barrier;
    rk_task.next_barrier = barrier;
    return result;
}

RK_WRAP(GOMP_barrier, pass_barrier)
RK_WRAP(GOMP_barrier_cancel, pass_barrier)
RK_WRAP(GOMP_loop_end, pass_barrier)
RK_WRAP(GOMP_loop_end_cancel, pass_barrier)
RK_WRAP(GOMP_sections_end, pass_barrier)
RK_WRAP(GOMP_sections_end_cancel, pass_barrier)
RK_WRAP(GOMP_workshare_task_reduction_unregister, pass_barrier)

static long wait_for_turn(RkRuntimeFunction *original, RkArguments *arguments)
{
    long result = rk_runtime_call(original, arguments);
    rk_acquire(rk_task.team);
    return result;
}

static long end_turn(RkRuntimeFunction *original, RkArguments *arguments)
{
    rk_release(rk_task.team);
    return rk_runtime_call(original, arguments);
}

RK_WRAP(GOMP_ordered_start, wait_for_turn)
RK_WRAP(GOMP_ordered_end, end_turn)
RK_WRAP(GOMP_doacross_wait, wait_for_turn)
RK_WRAP(GOMP_doacross_post, end_turn)
RK_WRAP(GOMP_doacross_ull_wait, wait_for_turn)
RK_WRAP(GOMP_doacross_ull_post, end_turn)
RK_WRAP(GOMP_single_copy_start, wait_for_turn)
RK_WRAP(GOMP_single_copy_end, end_turn)
