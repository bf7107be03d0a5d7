#include "front_end/render/failure_verdict.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/position_text.h"
#include "front_end/render/wait_phrases.h"
#include "front_end/verdict/failure_causes.h"
#include "node/runtimes/frame_roles.h"

#include <string.h>

static const RkFrame *find_place(const GPtrArray *positions, uint32_t rank)
{
    static const RkFrame nowhere = {0};
    RK_FOREACH (const RkPosition, position, positions) {
        if (rk_rank_set_contains(position->ranks, rank)) {
            return &position->place;
        }
    }
    return &nowhere;
}

// Adds where the ranks are that @verdict does not name yet.
static void add_others(RkVerdict *verdict, const GPtrArray *positions)
{
    g_autoptr(RkRankSet) named = rk_rank_set_new();
    RK_FOREACH (const RkParty, detail, verdict->details) {
        rk_rank_set_add_all(named, detail->ranks);
    }
    RK_FOREACH (const RkPosition, position, positions) {
        g_autoptr(RkRankSet) ranks = rk_rank_set_copy(position->ranks);
        rk_rank_set_remove_all(ranks, named);
        RkPosition rest = *position;
        rest.ranks = ranks;
        if (!rk_rank_set_is_empty(ranks)) {
            g_autofree char *text = rk_position_describe(&rest, NULL);
            rk_verdict_add_detail(verdict, ranks, text, &position->place);
        }
    }
}

static RkVerdict *judge_termination(const RkFailure *failure, const RkVerdict *waits)
{
    RkVerdict *verdict =
        rk_verdict_new(failure->kind, waits ? RK_CERTAINTY_LIKELY : RK_CERTAINTY_PROVEN,
                       "the job %s, and no rank had failed.%s%s", failure->text, waits ? " " : "",
                       waits ? waits->summary : "");
    verdict->advice =
        rk_text_intern("A scheduler does this at the time limit, and a launcher when "
                       "it is told to stop or has lost a rank that Rankle does not watch.");
    if (waits) {
        RK_FOREACH (const RkParty, party, waits->culprits) {
            rk_verdict_add_culprit(verdict, party->ranks, &party->place);
        }
        RK_FOREACH (const RkParty, party, waits->details) {
            rk_verdict_add_detail(verdict, party->ranks, party->text, &party->place);
        }
    }
    return verdict;
}

static char *describe_memory(const RkReport *report, uint32_t rank)
{
    const RkRankMemory *own = NULL, *largest = NULL;
    int64_t total = 0;
    RK_FOREACH_VALUE (const RkRankMemory, memory, report->memory) {
        own = memory->rank == rank ? memory : own;
        largest = !largest || memory->resident_bytes > largest->resident_bytes ? memory : largest;
        total += memory->resident_bytes;
    }
    GString *text = g_string_new(NULL);
    if (own && (own != largest || report->memory->len == 1)) {
        g_autofree char *bytes = rk_text_bytes(own->resident_bytes);
        g_string_append_printf(text, " Rank %u held %s of memory.", rank, bytes);
    }
    if (largest && report->memory->len > 1) {
        g_autofree char *most = rk_text_bytes(largest->resident_bytes), *sum = rk_text_bytes(total);
        g_string_append_printf(text, " Rank %u held the most memory, %s of the ranks' %s.",
                               largest->rank, most, sum);
    }
    return g_string_free(text, false);
}

// The C library calls exit() once main() has returned, so nothing of the program's is on the stack.
static bool is_exit_after_main(const RkStack *stack)
{
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        if (!rk_module_is_libc(frame->module) && !rk_text_matches(frame->function, "_start")) {
            return false;
        }
        if (rk_text_matches(frame->function, "exit __GI_exit")) {
            return rk_text_matches(rk_frames_at(stack->frames, 0)->function, "_start");
        }
    }
    return false;
}

static bool has_left_main(const RkReport *report, const RkFailure *failure)
{
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (stack->failed && rk_rank_set_contains(stack->ranks, failure->rank)) {
            return failure->ending.kind == RK_ENDING_EARLY_EXIT && is_exit_after_main(stack);
        }
    }
    return false;
}

// Returns a sentence on where the warp of a GPU's fault has stopped, or "".
static const char *describe_warp(const RkReport *report, const RkFailure *failure)
{
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (stack->failed && rk_rank_set_contains(stack->ranks, failure->rank)) {
            const char *place = stack->gpu.stopped_at;
            return place ? rk_text_intern_printf(" The warp ran on to %s.", place) : "";
        }
    }
    return "";
}

// Returns a sentence on what is not known of @failure, or "".
static const char *describe_limit(const RkReport *report, const RkFailure *failure)
{
    if (failure->ending.may_go_on) {
        return " The signal's handler is waiting, and may yet go on.";
    }
    return has_left_main(report, failure)
               ? " The main program had returned, so Rankle cannot tell at which line."
               : "";
}

static RkVerdict *summarise(const RkReport *report, const GPtrArray *positions)
{
    const RkFailure *first = &g_array_index(report->failures, RkFailure, 0);
    const RkFrame *place = find_place(positions, first->rank);
    bool is_kill = rk_failure_is_kill(first);
    g_autoptr(RkRankSet) alike = rk_rank_set_new();
    RK_FOREACH_VALUE (const RkFailure, failure, report->failures) {
        if (failure->text == first->text &&
            (is_kill || rk_frame_same_place(place, find_place(positions, failure->rank)))) {
            rk_rank_set_add(alike, failure->rank);
        }
    }
    uint32_t count = rk_rank_set_count(alike);
    g_autofree char *who = rk_rank_set_describe(alike), *what = rk_phrase_agree(alike, first->text);
    g_autofree char *where = is_kill && count > 1 ? g_strdup("") : rk_place_phrase(place);
    g_autofree char *memory = describe_memory(report, first->rank);
    bool is_inferred = first->kind == RK_VERDICT_OUT_OF_MEMORY || first->ending.may_go_on ||
                       first->ending.sign == RK_SIGN_GPU_FAULT;
    RkVerdict *verdict = rk_verdict_new(
        first->kind, is_inferred ? RK_CERTAINTY_LIKELY : RK_CERTAINTY_PROVEN, "%s %s%s.%s%s%s%s",
        who, what, where, describe_warp(report, first), describe_limit(report, first),
        count < report->failures->len ? " Others failed too, and nothing says which was first."
                                      : "",
        memory);
    verdict->advice = first->advice;
    return verdict;
}

static RkVerdict *judge_failures(const RkReport *report, const GPtrArray *positions)
{
    RkVerdict *verdict = summarise(report, positions);
    RK_FOREACH_VALUE (const RkFailure, failure, report->failures) {
        g_autoptr(RkRankSet) ranks = rk_rank_set_new_single(failure->rank);
        const RkFrame *place = find_place(positions, failure->rank);
        rk_verdict_add_culprit(verdict, ranks, place);
        rk_verdict_add_detail(verdict, ranks, failure->text, place);
    }
    RK_FOREACH (RkParty, detail, verdict->details) {
        g_autofree char *text = rk_phrase_agree(detail->ranks, detail->text);
        detail->text = rk_text_intern(text);
    }
    return verdict;
}

RkVerdict *rk_verdict_from_failure(const RkReport *report, const RkVerdict *waits)
{
    g_autoptr(GPtrArray) positions = rk_positions_find(report);
    const RkFailure *first = &g_array_index(report->failures, RkFailure, 0);
    RkVerdict *verdict = first->kind == RK_VERDICT_TERMINATED ? judge_termination(first, waits)
                                                              : judge_failures(report, positions);
    add_others(verdict, positions);
    return verdict;
}
