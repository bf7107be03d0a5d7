#include "front_end/verdict/dead_threads.h"

#include "common/base/scoped.h"
#include "node/runtimes/frame_roles.h"

typedef struct {
    RkRankSet *ranks;
    const char *thread, *exception, *file;
    uint32_t line;
} RkDeadThreadCause;

static const RkSchema cause_schema = RK_SCHEMA(
    DeadThreadCause, RK_FIELD(RkDeadThreadCause, ranks, RANKS),
    RK_FIELD(RkDeadThreadCause, thread, TEXT), RK_FIELD(RkDeadThreadCause, exception, TEXT),
    RK_FIELD(RkDeadThreadCause, file, TEXT), RK_FIELD(RkDeadThreadCause, line, U32));

const RkStack *rk_report_find_dead_thread(const RkReport *report)
{
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(report->verdict);
    const RkStack *found = NULL;
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (rk_stack_is_dead_thread(stack) && rk_rank_set_intersects(stack->ranks, culprits)) {
            return stack;
        }
        found = !found && rk_stack_is_dead_thread(stack) ? stack : found;
    }
    return found;
}

// A dead thread leaves others to wait, or to give up. It makes no fault, and no wrong argument.
static bool may_follow_from_thread(const RkVerdict *verdict)
{
    switch (verdict->cause ? verdict->cause->kind : RK_CAUSE_UNKNOWN) {
    case RK_CAUSE_UNKNOWN:
        return verdict->kind == RK_VERDICT_DEADLOCK || verdict->kind == RK_VERDICT_STALL ||
               verdict->kind == RK_VERDICT_EXCEPTION || verdict->kind == RK_VERDICT_EXIT ||
               verdict->kind == RK_VERDICT_MPI_ABORT;
    case RK_CAUSE_CYCLE:
    case RK_CAUSE_ABSENT_RANK:
    case RK_CAUSE_ODD_RANK:
    case RK_CAUSE_LEFT_JOB:
    case RK_CAUSE_UNCAUGHT_EXCEPTION:
    case RK_CAUSE_THREAD_DEADLOCK:
    case RK_CAUSE_SKIPPED_COLLECTIVE:
        return true;
    default:
        return false;
    }
}

// Tests whether a rank of the dead @thread has failed with an exception that nothing ties to it:
// one that is not the thread's own, passed on, and does not tell of a wait that was given up.
static bool has_unrelated_exception(const RkReport *report, const RkStack *thread)
{
    // These are Python's and its libraries' own words.
    static const char given_up[] =
        "^(Empty|Full|Broken|EOFError|Connection)|(?i)timed? ?out|thread";
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (rk_stack_is_fatal_traceback(stack) && stack->failed &&
            rk_rank_set_intersects(stack->ranks, thread->ranks) &&
            stack->exception != thread->exception &&
            !g_regex_match_simple(given_up, stack->exception, G_REGEX_RAW, 0)) {
            return true;
        }
    }
    return false;
}

RkCause *rk_dead_thread_cause_new(const RkReport *report, const RkStack *traceback)
{
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(report->verdict);
    if (!may_follow_from_thread(report->verdict) || has_unrelated_exception(report, traceback) ||
        !(rk_rank_set_is_empty(culprits) || rk_rank_set_intersects(culprits, traceback->ranks))) {
        return NULL;
    }
    const RkFrame *place = rk_stack_activity(traceback).place;
    RkDeadThreadCause facts = {traceback->ranks, traceback->thread, traceback->exception,
                               place ? place->file : NULL, place ? place->line : 0};
    return rk_cause_new(RK_CAUSE_DEAD_THREAD, RK_CERTAINTY_LIKELY, &cause_schema, &facts);
}
