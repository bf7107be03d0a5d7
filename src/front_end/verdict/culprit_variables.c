#include "front_end/verdict/culprit_variables.h"

#include "node/runtimes/blamed_frame.h"
#include "node/runtimes/frame_roles.h"

enum {
    MAX_RANKS = 8,
};

static bool has_variables(const RkReport *report, uint32_t rank)
{
    RK_FOREACH_VALUE (const RkFrameVariables, entry, report->variables) {
        if (entry->rank == rank) {
            return true;
        }
    }
    return false;
}

// Tests whether the report has a live stack of @rank with a line of the user's. A failed thread's
// variables came with its stack.
static bool is_worth_reading(const RkReport *report, uint32_t rank)
{
    bool has_line = false;
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (!rk_rank_set_contains(stack->ranks, rank)) {
            continue;
        }
        if (stack->failed || rk_stack_is_fatal_traceback(stack)) {
            return false;
        }
        const RkFrame *place = stack->gpu.kernel ? NULL : rk_stack_activity(stack).place;
        has_line |= place && place->line;
    }
    return has_line && !has_variables(report, rank);
}

// The culprits' places take turns, so that each is seen.
static RkRankSet *choose_ranks(const RkReport *report)
{
    const GPtrArray *culprits = report->verdict->culprits;
    size_t n_places = MIN(culprits->len, MAX_RANKS);
    uint32_t next[MAX_RANKS] = {0};
    RkRankSet *chosen = rk_rank_set_new();
    for (size_t turn = 0; turn < n_places * MAX_RANKS && rk_rank_set_count(chosen) < MAX_RANKS;
         turn++) {
        const RkParty *culprit = culprits->pdata[turn % n_places];
        uint32_t rank = rk_rank_set_next(culprit->ranks, next[turn % n_places]);
        if (rank != RK_NO_RANK) {
            next[turn % n_places] = rank + 1;
            if (is_worth_reading(report, rank)) {
                rk_rank_set_add(chosen, rank);
            }
        }
    }
    return chosen;
}

static bool has_failed_first(const RkReport *report, uint32_t rank)
{
    return report->failures->len && g_array_index(report->failures, RkFailure, 0).rank == rank;
}

static void keep_culprits(RkReport *report)
{
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(report->verdict);
    g_autoptr(RkRankSet) kept = rk_rank_set_new();
    size_t count = 0;
    RK_FOREACH_VALUE (const RkFrameVariables, entry, report->variables) {
        if (rk_rank_set_contains(culprits, entry->rank) && rk_rank_set_count(kept) < MAX_RANKS) {
            rk_rank_set_add(kept, entry->rank);
        }
        if (rk_rank_set_contains(kept, entry->rank) || has_failed_first(report, entry->rank)) {
            g_array_index(report->variables, RkFrameVariables, count++) = *entry;
        }
    }
    g_array_set_size(report->variables, count);
}

RkRankSet *rk_culprit_variables_prepare(RkReport *report, RkStacksRequest *request)
{
    keep_culprits(report);
    // With --locals, the stacks have them already.
    g_autoptr(RkRankSet) ranks = report->verdict && !request->locals ? choose_ranks(report) : NULL;
    if (!ranks || rk_rank_set_is_empty(ranks)) {
        return NULL;
    }
    request->ranks = ranks;
    request->samples = 1;
    request->timeout_us = MIN(request->timeout_us, RK_FAILURE_TIMEOUT_US);
    request->locals = true;
    request->complete = request->asks_gpus = false;
    return g_steal_pointer(&ranks);
}

// Returns the innermost frame of @stack that is at @place; or, unless @on_line, in its function.
static const RkFrame *find_frame(const RkStack *stack, const RkFrame *place, bool on_line)
{
    for (size_t i = stack->frames->len; i-- > 0;) {
        const RkFrame *frame = rk_frames_at(stack->frames, i);
        if (frame->line && frame->function == place->function && frame->file == place->file &&
            (!on_line || frame->line == place->line)) {
            return frame;
        }
    }
    return NULL;
}

static bool was_at(const RkReport *report, uint32_t rank, const RkFrame *place)
{
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (rk_rank_set_contains(stack->ranks, rank) && find_frame(stack, place, true)) {
            return true;
        }
    }
    return false;
}

// The culprit's place is not on the stack if the rank is computing, or if the verdict blames a call
// that has returned. The same function is then the next best, and the main thread the last resort.
static void add_rank(RkReport *report, const RkReport *sample, uint32_t rank, const RkFrame *place)
{
    enum {
        ON_LINE,
        IN_FUNCTION,
        IN_MAIN_THREAD
    };
    for (int way = ON_LINE; way <= IN_MAIN_THREAD; way++) {
        RK_FOREACH (const RkStack, stack, sample->stacks) {
            if (!rk_rank_set_contains(stack->ranks, rank) || stack->exception ||
                stack->gpu.kernel) {
                continue;
            }
            const RkFrame *frame = way != IN_MAIN_THREAD ? find_frame(stack, place, way == ON_LINE)
                                   : rk_stack_is_main(stack) && !stack->child
                                       ? rk_stack_activity(stack).place
                                       : NULL;
            if (frame) {
                rk_blamed_frame_add(report->variables, rank, stack, frame,
                                    !was_at(report, rank, frame));
                return;
            }
        }
    }
}

void rk_culprit_variables_add(RkReport *report, const RkReport *sample)
{
    if (!sample) {
        return;
    }
    g_autoptr(RkRankSet) read = rk_report_ranks_read(sample);
    RK_FOREACH_RANK (rank, read) {
        RK_FOREACH (const RkParty, culprit, report->verdict->culprits) {
            if (rk_rank_set_contains(culprit->ranks, rank) && !has_variables(report, rank)) {
                add_rank(report, sample, rank, &culprit->place);
            }
        }
    }
}
