#include "node/watch/rank_exceptions.h"

#include "common/base/scoped.h"
#include "node/stacks/traceback.h"

enum {
    MAX_TRACEBACKS = 128, // Of one process. Its library sends fewer.
};

void rk_rank_exceptions_take(RkWatched *process, int fd)
{
    g_autoptr(GPtrArray) stacks = rk_tracebacks_read(fd);
    if (stacks->len == 0 || process->exception ||
        rk_list_length(process->tracebacks) > MAX_TRACEBACKS) {
        return;
    }
    const RkStack *first = stacks->pdata[0];
    if (rk_stack_is_fatal_traceback(first)) {
        process->exception = first->exception;
        process->has_raised_first = !process->job->has_raised;
        process->job->has_raised = true;
    }
    if (process->tracebacks) {
        g_ptr_array_extend_and_steal(process->tracebacks, g_steal_pointer(&stacks));
    } else {
        process->tracebacks = g_steal_pointer(&stacks);
    }
}

void rk_rank_exceptions_forget(RkWatched *process)
{
    process->job->has_raised &= !process->has_raised_first;
    process->has_raised_first = false;
    process->exception = NULL;
    g_clear_pointer(&process->tracebacks, g_ptr_array_unref);
}

void rk_rank_exceptions_report(const RkWatched *process, const GPtrArray *tracebacks,
                               bool with_locals, RkStackReader *reader, RkReport *report)
{
    RK_FOREACH (const RkStack, traceback, tracebacks) {
        g_autoptr(RkStack) stack = rk_stack_copy(traceback);
        rk_rank_set_add(stack->ranks, process->rank);
        stack->pid = process->pid;
        // A debugger may have read an exception that was never sent to it, as a worker's.
        stack->failed = rk_stack_is_fatal_traceback(stack) &&
                        (process->has_raised_first || !process->job->has_raised);
        rk_stack_reader_add_traceback(reader, stack, with_locals, report);
    }
}

bool rk_rank_exceptions_fail_job(const RkWatched *process, RkStackReader *reader)
{
    return process->exception &&
           (process->pid == process->root || process->ledger ||
            rk_torch_reader_has_seen(rk_stack_reader_torch(reader), process->pid));
}
