#include "front_end/session/comparison_report.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/verdict/positions.h"
#include "node/runtimes/frame_roles.h"

#include <string.h>

static void add_side(const RkLockstep *lockstep, size_t side, RkReport *report)
{
    const RkDifference *difference = &lockstep->difference;
    RkApp *app = lockstep->apps[side];
    g_autoptr(RkRankSet) ranks = rk_rank_set_parse(difference->ranks[side], RK_MAX_RANKS, NULL);
    g_autoptr(RkReport) look = rk_app_look(app, ranks, false, NULL);
    g_autoptr(GPtrArray) positions = look ? rk_positions_find(look) : g_ptr_array_new();
    for (size_t i = 0; look && i < look->stacks->len; i++) {
        RkStack *stack = rk_stack_copy(look->stacks->pdata[i]);
        stack->app = app->name;
        rk_report_add_stack(report, stack);
    }
    const RkFrame *place = positions->len ? &((RkPosition *)positions->pdata[0])->place : NULL;
    if (side == 0) {
        rk_verdict_add_culprit(report->verdict, ranks, place);
    }
    rk_verdict_add_detail(report->verdict, ranks,
                          rk_text_intern_printf("of $%s %s%s", app->name,
                                                difference->n_differing ? "has " : "",
                                                difference->value[side]),
                          place);
}

RkReport *rk_report_comparison(const RkLockstep *lockstep)
{
    RkReport *report = rk_report_new();
    bool differs = lockstep->difference.kind;
    report->size = lockstep->apps[0]->size;
    report->is_comparison = true;
    report->difference = lockstep->difference;
    rk_labels_add_all(report->unreached, lockstep->omitted);
    const char *summary = rk_lockstep_describe(lockstep);
    bool is_hang = g_strcmp0(lockstep->difference.kind, "hang") == 0;
    report->verdict =
        differs ? rk_verdict_new("difference", is_hang ? RK_CERTAINTY_LIKELY : RK_CERTAINTY_PROVEN,
                                 "%s.", summary)
        : lockstep->omitted->items->len
            ? rk_verdict_new("incomplete", RK_CERTAINTY_UNKNOWN, "%s.", summary)
            : rk_verdict_new("no-difference", RK_CERTAINTY_PROVEN, "%s.", summary);
    for (size_t side = 0; differs && side < 2; side++) {
        add_side(lockstep, side, report);
    }
    g_autoptr(RkRankSet) nobody = rk_rank_set_new();
    RK_FOREACH (const char, note, lockstep->notes) {
        rk_labels_add(report->notes, nobody, NULL, note);
    }
    return report;
}
