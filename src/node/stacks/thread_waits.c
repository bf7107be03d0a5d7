#include "node/stacks/thread_waits.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/native_waits.h"
#include "node/runtimes/python_waits.h"
#include "node/runtimes/wait_chains.h"
#include "node/symbols/names.h"
#include "node/target/proc.h"

#include <string.h>

pid_t rk_thread_inner_id(const RkSnapshot *snapshot, pid_t tid)
{
    return snapshot->live_tid ? rk_proc_inner_id(tid) : tid;
}

static const char *name_thread(const RkStack *stack)
{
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

static void describe_thread(RkThreadView *view, const RkWaiter *process)
{
    const RkStack *stack = view->stack;
    RkActivity activity = rk_stack_activity(stack);
    pid_t tid = view->waiter.tid;
    view->waiter = *process;
    view->waiter.tid = tid;
    view->waiter.is_main = rk_stack_is_main(stack);
    view->waiter.is_child = stack->child;
    view->waiter.is_blocked = view->thread->registers.system_call >= 0 && !activity.mpi;
    view->waiter.who = name_thread(stack);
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

void rk_find_thread_waits(const RkSnapshot *snapshot, const RkPython *python, GArray *views,
                          GArray *waiters)
{
    RkWaiter process = describe_process(snapshot);
    RK_FOREACH_VALUE (RkThreadView, view, views) {
        describe_thread(view, &process);
    }
    RK_FOREACH_VALUE (RkThreadView, view, views) {
        if (!view->thread->problem) {
            rk_find_native_wait(view, views);
        }
    }
    if (python) {
        rk_find_python_waits(python, views);
    }
    RK_FOREACH_VALUE (const RkThreadView, view, views) {
        g_array_append_val(waiters, view->waiter);
    }
    RK_FOREACH_VALUE (const RkThreadView, view, views) {
        // These kinds of wait are plain from the frames, and need no remark.
        if (view->waiter.waits &&
            (view->waiter.waits != RK_WAIT_CHILD && view->waiter.waits != RK_WAIT_BARRIER &&
             view->waiter.waits != RK_WAIT_REGION && view->waiter.waits != RK_WAIT_GPU)) {
            const RkWaiter *awaited = rk_waiter_find_awaited(&view->waiter, waiters);
            view->stack->waits =
                rk_wait_describe(view->waiter.waits, awaited ? awaited->who : NULL);
        }
    }
}
