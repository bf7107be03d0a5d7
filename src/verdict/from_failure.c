#include "verdict/from_failure.h"

#include "base/scoped.h"
#include "verdict/positions.h"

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

RkVerdict *rk_verdict_from_failure(const RkReport *report)
{
    g_autoptr(GPtrArray) positions = rk_positions_find(report);
    const RkFailure *first = &g_array_index(report->failures, RkFailure, 0);
    g_autofree char *where = rk_place_phrase(find_place(positions, first->rank));
    RkVerdict *verdict = rk_verdict_new(
        first->kind, "proven", "rank %u %s%s.%s", first->rank, first->text, where,
        report->failures->len > 1 ? " Others failed too, and the cores do not say which was first."
                                  : "");
    for (size_t i = 0; i < report->failures->len; i++) {
        const RkFailure *failure = &g_array_index(report->failures, RkFailure, i);
        g_autoptr(RkRankSet) ranks = rk_rank_set_new_single(failure->rank);
        const RkFrame *place = find_place(positions, failure->rank);
        rk_verdict_add_culprit(verdict, ranks, place);
        rk_verdict_add_detail(verdict, ranks, failure->text, place);
    }
    return verdict;
}
