#include "node/control/step_threads.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/run_ops.h"
#include "node/control/python_frames.h"
#include "node/control/step_traps.h"
#include "node/runtimes/frame_roles.h"
#include "node/target/proc.h"
#include "node/target/proc_syscall.h"

#include <sys/syscall.h>

// Patience with a thread is measured in its processor time, so that a busy machine changes nothing.
#define PATIENCE_US (100 * G_TIME_SPAN_MILLISECOND)
#define MAX_WAIT_US (5 * G_TIME_SPAN_SECOND)
#define POLL_US (2 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    int last_thread;      // The youngest when the step began.
    int idle_thread;      // The last one that was found to have no other frame of the user's.
    int64_t first_cpu_us; // The selected thread's, when such a thread first stopped; else -1.
} Threads;

static Threads *threads_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(Threads)};
    return rk_inferior_part(inferior, &part);
}

void rk_step_threads_begin(RkInferior *inferior)
{
    Threads *threads = threads_of(inferior);
    *threads = (Threads){.first_cpu_us = -1};
    RK_FOREACH_VALUE (const RkInferiorThread, thread, inferior->threads) {
        threads->last_thread = MAX(threads->last_thread, thread->id);
    }
}

static bool is_asleep_or_gone(pid_t tid)
{
    RkProcStat stat;
    return !rk_proc_stat(tid, &stat) || stat.state == 'S' || stat.state == 'Z';
}

// Tests whether @thread was in the user's code already, in either language.
static bool was_in_own_code(RkInferior *inferior, int thread)
{
    g_autoptr(RkNativeStack) native = rk_native_stack_read_as((RkNativeStack){inferior, thread});
    g_auto(RkMixedStack) stack = rk_mixed_stack_from_native(native);
    RK_FOREACH_VALUE (const RkMixedFrame, mixed, stack.frames) {
        const RkFrame *frame = &mixed->frame;
        if (mixed->python_level >= 0
                ? !frame->glue && !rk_frame_is_python_library(frame)
                : mixed->native.level > 0 && rk_own_code_has_frame(inferior, frame)) {
            return true;
        }
    }
    return false;
}

RkThreadRelation rk_step_threads_judge(RkInferior *inferior, int thread)
{
    Threads *threads = threads_of(inferior);
    if (thread != threads->idle_thread && was_in_own_code(inferior, thread)) {
        return RK_THREAD_IS_UNRELATED;
    }
    threads->idle_thread = thread;
    pid_t tid = inferior->backend->inspect->find_tid(inferior, inferior->thread);
    RkSleepingThread sleeping;
    if (is_asleep_or_gone(tid) && rk_sleeping_thread_read(tid, &sleeping)) {
        // Locks, condition variables, futures and joins all wait in this call.
        return sleeping.call.number == SYS_futex || thread > threads->last_thread
                   ? RK_THREAD_SERVES_LINE
                   : RK_THREAD_IS_UNRELATED;
    }
    int64_t cpu_us = rk_proc_thread_cpu_us(tid);
    threads->first_cpu_us = threads->first_cpu_us < 0 ? cpu_us : threads->first_cpu_us;
    if (cpu_us >= 0 && cpu_us - threads->first_cpu_us < PATIENCE_US) {
        return RK_THREAD_IS_UNDECIDED;
    }
    return thread > threads->last_thread ? RK_THREAD_SERVES_LINE : RK_THREAD_IS_UNRELATED;
}

static RkInferiorThread *find_started_at_entry(const RkInferior *inferior)
{
    RK_FOREACH_VALUE (RkInferiorThread, thread, inferior->threads) {
        if (thread->id > threads_of(inferior)->last_thread && thread->event &&
            rk_step_traps_find_entry(inferior, thread->event)) {
            return thread;
        }
    }
    return NULL;
}

// The list of threads can change whenever the debugger is asked anything.
static bool has_started_at_work(RkInferior *inferior)
{
    for (size_t i = 0; i < inferior->threads->len; i++) {
        RkInferiorThread thread = g_array_index(inferior->threads, RkInferiorThread, i);
        pid_t tid = thread.id > threads_of(inferior)->last_thread && !thread.event
                        ? inferior->backend->inspect->find_tid(inferior, thread.id)
                        : 0;
        if (tid && thread.is_running && !is_asleep_or_gone(tid) &&
            rk_proc_thread_cpu_us(tid) < PATIENCE_US) {
            return true;
        }
    }
    return false;
}

RkInferiorThread *rk_step_threads_await_started(RkInferior *inferior)
{
    int64_t deadline_us = g_get_monotonic_time() + MAX_WAIT_US;
    while (!find_started_at_entry(inferior) && inferior->state == RK_RUNNING &&
           has_started_at_work(inferior) && g_get_monotonic_time() < deadline_us) {
        inferior->backend->run->await_events(inferior, g_get_monotonic_time() + POLL_US);
    }
    return find_started_at_entry(inferior);
}

typedef struct {
    int from, to; // The threads between which a step has last moved.
} Handover;

static Handover *handover_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(Handover)};
    return rk_inferior_part(inferior, &part);
}

void rk_step_threads_note_handover(RkInferior *inferior, int thread)
{
    *handover_of(inferior) = (Handover){inferior->thread, thread};
}

// Returns the level of the frame that has called the OpenMP runtime first, or 0.
static int find_openmp_caller(const RkNativeStack *stack)
{
    int level = 0;
    RK_FOREACH_VALUE (const RkNativeFrame, frame, stack->frames) {
        const char *path = rk_library_path_at(stack->inferior, frame->address);
        level = rk_module_is_openmp(rk_text_basename(path)) ? frame->level + 1 : level;
    }
    return level;
}

// In the runtime's own threads, its caller is the C library.
static bool has_begun_region(const RkNativeStack *stack, int caller)
{
    const RkNativeFrame *frame = rk_native_stack_at(stack, caller);
    return caller > 0 && frame->address &&
           !rk_module_is_libc(
               rk_text_basename(rk_library_path_at(stack->inferior, frame->address)));
}

// Returns the stack of @id if that thread is stopped for no reason of its own, or else NULL.
static RkNativeStack *read_if_paused(RkInferior *inferior, int id)
{
    const RkInferiorThread *thread = rk_inferior_find_thread(inferior, id);
    return thread && id != inferior->thread && !thread->is_running &&
                   (!thread->event || rk_stop_event_is_interruption(thread->event))
               ? rk_native_stack_read_as((RkNativeStack){inferior, id})
               : NULL;
}

static RkNativeStack *find_region_owner(RkInferior *inferior, int *level)
{
    // The list of threads can change whenever the debugger is asked anything.
    for (size_t i = 0; i < inferior->threads->len; i++) {
        int id = g_array_index(inferior->threads, RkInferiorThread, i).id;
        g_autoptr(RkNativeStack) stack = read_if_paused(inferior, id);
        *level = stack ? find_openmp_caller(stack) : 0;
        if (stack && has_begun_region(stack, *level)) {
            return g_steal_pointer(&stack);
        }
    }
    return NULL;
}

RkNativeStack *rk_step_threads_find_waiting(const RkNativeStack *stack, int *level)
{
    RkInferior *inferior = stack->inferior;
    Handover handover = *handover_of(inferior);
    int caller = find_openmp_caller(stack);
    bool is_in_team = caller > 0 && !has_begun_region(stack, caller);
    if (inferior->backend->traits.is_all_stop || (!is_in_team && handover.to != inferior->thread)) {
        return NULL;
    }
    g_autoptr(GPtrArray) only = RK_LIST(inferior);
    inferior->backend->run->pause(only);
    *level = 0;
    RkNativeStack *waiting =
        is_in_team ? find_region_owner(inferior, level) : read_if_paused(inferior, handover.from);
    RkInferiorThread *thread = waiting ? rk_inferior_find_thread(inferior, waiting->thread) : NULL;
    if (thread) {
        rk_stop_event_free(rk_thread_take_event(thread));
    }
    return waiting;
}
