#include "node/stacks/thread_waits.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/awaited_threads.h"
#include "node/runtimes/file_waits.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/native_waits.h"
#include "node/runtimes/python_waits.h"
#include "node/runtimes/thread_owners.h"
#include "node/runtimes/worker_waits.h"
#include "node/symbols/names.h"
#include "node/target/proc.h"

#include <string.h>

pid_t rk_thread_inner_id(const RkSnapshot *snapshot, pid_t tid)
{
    return snapshot->live_tid ? rk_proc_inner_id(tid) : tid;
}

static const char *name_thread(const RkStack *stack, bool is_forked)
{
    if (rk_stack_is_main(stack) && stack->child && !is_forked && stack->program) {
        return rk_text_intern_printf("its child process \"%s\"", stack->program);
    }
    if (rk_stack_is_main(stack)) {
        return rk_text_intern(stack->child ? "its child process" : "the main thread");
    }
    const char *whose = stack->child ? " of its child process" : "";
    if (!g_str_equal(stack->thread, "thread")) {
        return rk_text_intern_printf("thread \"%s\"%s", stack->thread, whose);
    }
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        if (frame->function && rk_frame_is_users(stack, frame)) {
            return rk_text_intern_printf("the thread in %s%s", rk_name_shorten(frame->function),
                                         whose);
        }
    }
    return rk_text_intern_printf("another thread%s", whose);
}

static void describe_thread(RkThreadView *view, const RkWaiter *process, bool is_live)
{
    const RkStack *stack = view->stack;
    RkActivity activity = rk_stack_activity(stack);
    pid_t tid = view->waiter.tid;
    view->waiter = *process;
    view->waiter.tid = tid;
    view->waiter.outer_tid = is_live ? view->thread->tid : 0;
    view->waiter.is_idle = rk_stack_is_idle_library_thread(stack);
    view->waiter.waker = activity.mpi ? RK_WAKER_MPI : RK_WAKER_ANYTHING;
    view->waiter.is_main = rk_stack_is_main(stack);
    view->waiter.is_child = stack->child;
    view->waiter.is_blocked = view->thread->registers.system_call >= 0 && !activity.mpi;
    view->waiter.who = name_thread(stack, process->is_forked);
    view->waiter.call = rk_activity_call_name(&activity);
    if (activity.place && rk_frame_is_users(stack, activity.place)) {
        view->waiter.place = *activity.place;
    }
}

static RkWaiter describe_process(const RkSnapshot *snapshot)
{
    RkProcStat own, parent;
    if (!snapshot->live_tid || !rk_proc_stat(snapshot->pid, &own)) {
        return (RkWaiter){snapshot->pid};
    }
    return (RkWaiter){snapshot->pid, own.parent,
                      .is_forked = rk_proc_stat(own.parent, &parent) && own.first_stack &&
                                   parent.first_stack == own.first_stack};
}

// The other kinds of wait are plain from the frames, and need no remark.
static void remark_on_wait(const RkThreadView *view, const GArray *waiters)
{
    RkWaitKind waits = view->waiter.waits;
    if (waits == RK_WAIT_MUTEX || waits == RK_WAIT_RWLOCK || waits == RK_WAIT_GIL ||
        waits == RK_WAIT_PYTHON_LOCK || waits == RK_WAIT_JOIN) {
        const RkWaiter *awaited = rk_waiter_find_awaited(&view->waiter, waiters);
        view->stack->waits = rk_wait_describe(waits, awaited ? awaited->who : NULL);
    }
}

void rk_find_thread_waits(const RkSnapshot *snapshot, const RkPython *python, GArray *views)
{
    RkWaiter process = describe_process(snapshot);
    RK_FOREACH_VALUE (RkThreadView, view, views) {
        describe_thread(view, &process, snapshot->live_tid);
    }
    RK_FOREACH_VALUE (RkThreadView, view, views) {
        const RkWaiter *waiter = &view->waiter;
        if (!view->thread->problem) {
            rk_find_native_wait(view, views);
        }
        if (snapshot->live_tid && waiter->is_blocked && !waiter->is_idle && !waiter->waits) {
            rk_find_file_wait(view, snapshot);
        }
    }
    if (python) {
        rk_find_python_waits(python, views);
        RK_FOREACH_VALUE (RkThreadView, view, views) {
            rk_find_python_worker_wait(view);
        }
    }
}

void rk_list_waiters(const GArray *views, GArray *waiters)
{
    RK_FOREACH_VALUE (const RkThreadView, view, views) {
        RkWaiter waiter = view->waiter;
        if (rk_stack_works_only_for_mpi(view->stack)) {
            waiter.waker = RK_WAKER_IRRELEVANT;
        } else if (view->stack->parked && waiter.waker != RK_WAKER_MPI) {
            waiter.waker = RK_WAKER_THREADS;
        }
        // The main thread comes first. In a core file, the one that failed does.
        g_array_insert_vals(waiters, waiter.is_main ? 0 : waiters->len, &waiter, 1);
    }
    RK_FOREACH_VALUE (const RkThreadView, view, views) {
        remark_on_wait(view, waiters);
    }
}
