#include "front_end/session/comparison_report.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/app_requests.h"
#include "front_end/verdict/positions.h"
#include "node/launchers/launch_line.h"
#include "node/runtimes/frame_roles.h"

#include <string.h>

static void add_side(const RkLockstep *lockstep, size_t side, RkReport *report)
{
    const RkDifference *difference = &lockstep->difference;
    RkApp *app = lockstep->apps[side];
    const RkRankSet *ranks = difference->ranks[side];
    g_autoptr(RkReport) sample = rk_app_sample(app, ranks, false, NULL);
    g_autoptr(GPtrArray) positions = sample ? rk_positions_find(sample) : g_ptr_array_new();
    for (size_t i = 0; sample && i < sample->stacks->len; i++) {
        RkStack *stack = rk_stack_copy(sample->stacks->pdata[i]);
        stack->app = app->name;
        rk_report_add_stack(report, stack);
    }
    const RkFrame *place = positions->len ? &((RkPosition *)positions->pdata[0])->place : NULL;
    if (side == 0) {
        rk_verdict_add_culprit(report->verdict, ranks, place);
    }
    g_autofree char *detail = rk_difference_describe_side(difference, side, app->name);
    rk_verdict_add_detail(report->verdict, ranks, rk_text_intern(detail), place);
}

RkReport *rk_report_comparison(const RkLockstep *lockstep)
{
    RkReport *report = rk_report_new();
    bool differs = lockstep->difference.kind;
    report->size = lockstep->apps[0]->size;
    report->origin =
        (RkReportOrigin){rk_launch_line_format((const char *const *)lockstep->apps[0]->plan.argv),
                         rk_launch_line_format((const char *const *)lockstep->apps[1]->plan.argv),
                         .date = rk_report_date_now()};
    report->is_comparison = true;
    report->difference = rk_difference_copy(&lockstep->difference);
    RK_FOREACH (const RkOmittedRanks, omitted, lockstep->omitted) {
        rk_labels_add_cause(report->unreached, omitted->ranks, omitted->cause, omitted->text);
    }
    g_autofree char *summary = rk_lockstep_describe(lockstep);
    bool is_likely = lockstep->difference.kind == RK_DIFFERENCE_HANG || lockstep->is_doubtful;
    report->verdict =
        differs
            ? rk_verdict_new(RK_VERDICT_DIFFERENCE,
                             is_likely ? RK_CERTAINTY_LIKELY : RK_CERTAINTY_PROVEN, "%s.", summary)
        : lockstep->omitted->len
            ? rk_verdict_new(RK_VERDICT_INCOMPLETE, RK_CERTAINTY_UNKNOWN, "%s.", summary)
            : rk_verdict_new(RK_VERDICT_NO_DIFFERENCE, RK_CERTAINTY_PROVEN, "%s.", summary);
    for (size_t side = 0; differs && side < 2; side++) {
        add_side(lockstep, side, report);
    }
    g_autoptr(RkRankSet) nobody = rk_rank_set_new();
    RK_FOREACH (const char, note, lockstep->notes) {
        rk_labels_add(report->notes, nobody, NULL, rk_text_intern(note));
    }
    return report;
}
