#include "front_end/session/comparison_result.h"

#include "common/base/scoped.h"

typedef struct {
    const RkApp *app; // That is examined.
    const RkDifference *difference;
    const char *summary;
    const GPtrArray *omitted;
    const GPtrArray *notes;
} Result;

// Returns false if the result is incomplete.
static bool reply(Result result, RkAnswers *answers)
{
    const RkDifference *difference = result.difference;
    RkComparisonOutcome outcome = difference->kind          ? RK_COMPARISON_DIFFERENT
                                  : result.omitted->len > 0 ? RK_COMPARISON_INCOMPLETE
                                                            : RK_COMPARISON_EQUAL;
    RkRankSet *ranks =
        difference->differing_ranks ? difference->differing_ranks : difference->ranks[0];
    rk_answers_add(answers,
                   &(RkAnswer){.ranks = difference->kind ? ranks : NULL,
                               .error = outcome == RK_COMPARISON_INCOMPLETE,
                               .app = result.app->name,
                               .schema = &rk_comparison_result_schema,
                               .body = &(RkComparisonResult){outcome, (char *)result.summary}});
    RK_FOREACH (const RkOmittedRanks, omitted, result.omitted) {
        rk_selection_reply(NULL, &rk_comparison_remark_schema,
                           &(RkComparisonRemark){omitted->text, omitted->ranks}, answers);
    }
    RK_FOREACH (char, note, result.notes) {
        rk_selection_reply(NULL, &rk_comparison_remark_schema, &(RkComparisonRemark){note},
                           answers);
    }
    return outcome != RK_COMPARISON_INCOMPLETE;
}

// Returns the ranks of @own that have a counterpart in @other. The rest go to @omitted.
static RkRankSet *keep_paired_ranks(const RkOperand *own, const RkOperand *other,
                                    GPtrArray *omitted)
{
    uint32_t n_others = rk_rank_set_count(other->ranks), position = 0;
    RkRankSet *paired = rk_rank_set_copy(own->ranks);
    if (rk_rank_set_count(paired) <= n_others || n_others <= 1 || own->layout.n_axes ||
        other->layout.n_axes) {
        return paired;
    }
    g_autoptr(RkRankSet) extra = rk_rank_set_new();
    RK_FOREACH_RANK (rank, paired) {
        if (position++ >= n_others) {
            rk_rank_set_add(extra, rank);
        }
    }
    rk_rank_set_remove_all(paired, extra);
    rk_omitted_add(omitted, extra, (RkComparisonNote){RK_NOTE_EXTRA_RANKS, own->app->name});
    return paired;
}

bool rk_compare_now(const RkOperand operands[2], RkTolerance tolerance, RkAnswers *answers,
                    bool *is_incomplete, GError **error)
{
    g_autoptr(GPtrArray) notes = rk_notes_new();
    g_autoptr(GPtrArray) omitted = rk_omitted_new();
    g_autoptr(RkRankSet) ours = keep_paired_ranks(&operands[0], &operands[1], omitted),
                         theirs = keep_paired_ranks(&operands[1], &operands[0], omitted);
    RkOperand paired[] = {operands[0], operands[1]};
    paired[0].ranks = ours;
    paired[1].ranks = theirs;
    g_auto(RkDifference) difference = {0};
    if (!rk_operands_compare(paired, tolerance, &difference, omitted, notes, error)) {
        return false;
    }
    g_autofree char *summary = rk_comparison_summarise_values(&difference, omitted->len > 0);
    *is_incomplete |=
        !reply((Result){operands[0].app, &difference, summary, omitted, notes}, answers);
    return true;
}

bool rk_lockstep_reply(RkLockstep *lockstep, RkAnswers *answers)
{
    g_autofree char *summary = rk_lockstep_describe(lockstep);
    bool is_complete = reply((Result){lockstep->apps[0], &lockstep->difference, summary,
                                      lockstep->omitted, lockstep->notes},
                             answers);
    g_ptr_array_set_size(lockstep->notes, 0);
    return is_complete;
}
