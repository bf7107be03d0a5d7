#include "front_end/session/cut_values.h"

#include "common/base/scoped.h"
#include "common/protocol/breakpoint_messages.h"
#include "common/protocol/run_messages.h"
#include "common/protocol/value_messages.h"

#include <string.h>

// The values that are cut short among some answers.
typedef struct {
    bool has_any, has_present;
    const char *name; // That all of them have; or NULL.
} Cuts;

// @name may be NULL or "".
static void take(Cuts *cuts, const RkContent *content, const char *name, bool is_past)
{
    if (content && content->is_cut) {
        name = name && *name ? name + strspn(name, " ") : NULL;
        cuts->name = !cuts->has_any || g_strcmp0(cuts->name, name) == 0 ? name : NULL;
        cuts->has_any = true;
        cuts->has_present |= !is_past;
    }
}

static void take_answer(Cuts *cuts, const RkAnswer *answer)
{
    const RkValue *value = rk_answer_as(answer, &rk_value_schema);
    const RkValueList *list = rk_answer_as(answer, &rk_value_list_schema);
    const RkTraceHit *hit = rk_answer_as(answer, &rk_trace_hit_schema);
    const RkReturnedValue *returned = rk_answer_as(answer, &rk_returned_value_schema);
    const RkStateChange *change = rk_answer_as(answer, &rk_state_change_schema);
    const GPtrArray *listed = list ? list->values : NULL, *traced = hit ? hit->values : NULL;
    take(cuts, value ? value->content : NULL, NULL, false);
    take(cuts, returned ? returned->content : NULL, NULL, false);
    take(cuts, change && change->stop ? change->stop->content : NULL, NULL, false);
    RK_FOREACH (const RkValue, item, listed) {
        take(cuts, item->content, item->name, false);
    }
    RK_FOREACH (const RkTracedValue, item, traced) {
        take(cuts, item->content, item->expression, true);
    }
}

static Cuts find_cuts(const RkAnswers *answers)
{
    Cuts cuts = {0};
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        take_answer(&cuts, answer);
    }
    return cuts;
}

static void add_notice(RkAnswers *answers, RkCutNotice notice)
{
    rk_answers_add(answers, &(RkAnswer){.schema = &rk_cut_notice_schema, .body = &notice});
}

void rk_cut_values_tell(const RkAnswers *values, RkCutNotice notice, RkAnswers *answers)
{
    if (find_cuts(values).has_any) {
        add_notice(answers, notice);
    }
}

void rk_cut_values_tell_any(RkAnswers *answers)
{
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        if (answer->schema == &rk_cut_notice_schema) {
            return;
        }
    }
    Cuts cuts = find_cuts(answers);
    if (cuts.has_any) {
        add_notice(answers, (RkCutNotice){cuts.has_present ? RK_CUT_PRINTED : RK_CUT_PAST,
                                          (char *)cuts.name});
    }
}
