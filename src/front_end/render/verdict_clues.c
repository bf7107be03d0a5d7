#include "front_end/render/verdict_clues.h"

#include "common/base/text.h"
#include "front_end/render/cause_text.h"
#include "front_end/render/position_text.h"
#include "front_end/verdict/collective_causes.h"
#include "front_end/verdict/from_clues.h"
#include "front_end/verdict/from_gpu_errors.h"

// Appends the sentence on @cause to the summary, after @opening. Returns its advice, or NULL.
static const char *append_sentence(RkVerdict *verdict, const char *opening, const RkCause *cause)
{
    g_autoptr(GString) sentence = g_string_new(NULL);
    RkCauseWords words = {sentence, .verdict = verdict};
    rk_cause_word(cause, &words);
    g_string_prepend(sentence, opening);
    sentence->str[0] = g_ascii_toupper(sentence->str[0]);
    verdict->summary = rk_text_intern_printf("%s %s.", verdict->summary, sentence->str);
    return rk_text_intern(words.advice);
}

// The new culprits stand where the details have them.
static void replace_culprits(RkVerdict *verdict, const RkRankSet *culprits)
{
    g_ptr_array_set_size(verdict->culprits, 0);
    RK_FOREACH (const RkParty, detail, verdict->details) {
        if (verdict->culprits->len == 0 && rk_rank_set_is_subset(culprits, detail->ranks)) {
            rk_verdict_add_culprit(verdict, culprits, &detail->place);
        }
    }
    if (verdict->culprits->len == 0) {
        rk_verdict_add_culprit(verdict, culprits, NULL);
    }
}

static void explain_failure(RkReport *report, const RkRankState *ranks, uint32_t size)
{
    RkVerdict *verdict = report->verdict;
    RkFailure *first = &g_array_index(report->failures, RkFailure, 0);
    RkCause *cause = rk_clues_find_cause(report, first, ranks, size);
    if (!cause) {
        return;
    }
    rk_cause_free(verdict->cause);
    verdict->cause = cause;
    if (cause->culprits) {
        replace_culprits(verdict, cause->culprits);
    }
    const char *advice = append_sentence(verdict, "", cause);
    // The advice of these only says that the cause is unknown, or where to look for it.
    if (advice || first->kind == RK_VERDICT_MPI_ERROR || first->kind == RK_VERDICT_EXIT ||
        first->kind == RK_VERDICT_EXCEPTION) {
        verdict->advice = first->advice = advice;
    }
}

// A rank that has raised a GPU's error often hangs as it exits, waiting for that GPU or its peers.
static void explain_lingering_exception(RkReport *report)
{
    RkVerdict *verdict = report->verdict;
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(verdict);
    g_autoptr(RkCause) cause = verdict->cause && verdict->cause->kind == RK_CAUSE_UNCAUGHT_EXCEPTION
                                   ? rk_find_gpu_error(report, rk_rank_set_next(culprits, 0))
                                   : NULL;
    if (cause && cause->certainty == RK_CERTAINTY_PROVEN) {
        verdict->advice = append_sentence(verdict, "", cause);
    }
}

// The rank that printed the fault may have gone on, so that the job hangs or another rank aborts
// it.
static void cite_printed_gpu_fault(RkReport *report)
{
    RkVerdict *verdict = report->verdict;
    bool is_known = verdict->kind == RK_VERDICT_GPU_FAULT ||
                    (verdict->cause && verdict->cause->kind == RK_CAUSE_GPU_FAULT);
    g_autoptr(RkCause) fault = is_known ? NULL : rk_find_printed_gpu_fault(report);
    if (fault) {
        const RkFailureFacts *facts = fault->facts;
        g_autofree char *opening =
            g_strdup_printf("rank %u may be where this began: ", facts->rank);
        verdict->advice = append_sentence(verdict, opening, fault);
    }
}

static bool cites_returned_error(const RkCause *cause)
{
    return cause && cause->schema == &rk_failure_facts_schema &&
           ((const RkFailureFacts *)cause->facts)->returned;
}

static void cite_returned_error(RkReport *report, const RkRankState *ranks, uint32_t size)
{
    RkVerdict *verdict = report->verdict;
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(verdict);
    const RkClue *error = rk_clues_find_returned(report, culprits);
    if (!error || cites_returned_error(verdict->cause)) {
        return;
    }
    RkCause *earlier = rk_clues_explain_error(report, error, error->facts.rank, ranks, size);
    g_autofree char *who = rk_rank_set_describe(error->ranks);
    g_autofree char *opening = g_strdup_printf("earlier, on %s, ", who);
    append_sentence(verdict, opening, earlier);
    RK_FOREACH (const RkClue, clue, report->clues) {
        const RkFailureFacts *facts = &clue->facts;
        if (facts->returned && facts->place) {
            const char *text = rk_text_intern_printf(
                "got %s from %s here", facts->error_class ? facts->error_class : "an error",
                facts->call);
            rk_verdict_add_detail(verdict, clue->ranks, text, facts->place);
        }
    }
    if (!verdict->cause) {
        verdict->cause = rk_cause_new(RK_CAUSE_UNKNOWN, RK_CERTAINTY_UNKNOWN, NULL, NULL);
    }
    verdict->cause->earlier_error = earlier;
}

// A collective that is paired with the wrong one fails on whichever rank gets too much data. Or it
// gives a result that makes the program abort.
static void blame_parting(RkReport *report, const RkRankState *ranks, uint32_t size)
{
    RkVerdict *verdict = report->verdict;
    RkCause *own = verdict->cause;
    RkCauseKind kind = own ? own->kind : RK_CAUSE_UNKNOWN;
    bool may_follow = kind ? kind == RK_CAUSE_TRUNCATED_MESSAGE || kind == RK_CAUSE_MPI_ERROR
                           : verdict->kind == RK_VERDICT_MPI_ABORT || (own && own->earlier_error);
    uint32_t rank = g_array_index(report->failures, RkFailure, 0).rank;
    RkCause *parting =
        may_follow ? rk_find_parting_before_failure(report, ranks, size, rank) : NULL;
    if (!parting) {
        return;
    }
    parting->earlier_error = own ? g_steal_pointer(&own->earlier_error) : NULL;
    rk_cause_free(own);
    verdict->cause = parting;
    replace_culprits(verdict, parting->culprits);
    verdict->advice = append_sentence(verdict, "", parting);
    g_autofree char *who = rk_rank_set_describe(parting->culprits);
    verdict->summary =
        rk_text_intern_printf("%s That %s %s to blame is inferred.", verdict->summary, who,
                              rk_agree(parting->culprits, "is", "are"));
}

void rk_verdict_add_clues(RkReport *report, const RkRankState *ranks, uint32_t size)
{
    RkVerdict *verdict = report->verdict;
    bool has_failed = report->failures->len > 0;
    if (!verdict || (!has_failed && report->outcome != RK_OUTCOME_HANG)) {
        return;
    }
    // Otherwise the failure is only a consequence, as of a lost node.
    bool is_own = has_failed && verdict->kind == g_array_index(report->failures, RkFailure, 0).kind;
    if (is_own) {
        explain_failure(report, ranks, size);
    } else {
        explain_lingering_exception(report);
    }
    cite_printed_gpu_fault(report);
    cite_returned_error(report, ranks, size);
    if (is_own) {
        blame_parting(report, ranks, size);
    }
}
