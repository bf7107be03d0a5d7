#include "front_end/session/resuming.h"

#include "common/base/scoped.h"
#include "front_end/session/due_hits.h"
#include "front_end/session/requests.h"
#include "front_end/session/script_state.h"
#include "front_end/session/search_state.h"

void rk_resume_ranks(RkSession *session, const RkSelection *ranks, const RkResume *resume,
                     RkAnswers *answers)
{
    RK_FOREACH_VALUE (const RkAppRanks, part, ranks) {
        part->app->has_moved = true;
    }
    RkScriptState *script = session->script;
    g_autoptr(RkSelection) halted = script->halted;
    script->halted = rk_selection_subtract(halted, ranks);
    rk_selection_add_all(script->resumed, ranks);
    rk_session_note_resume(session);
    rk_session_ask(session, ranks, &rk_resume_schema, resume, answers);
}

void rk_interrupt_ranks(RkSession *session, const RkSelection *ranks)
{
    g_autoptr(RkSelection) busy = rk_session_list_busy(session, ranks);
    rk_selection_add_all(session->script->halted, busy);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_session_ask(session, ranks, &rk_halt_schema, NULL, answers);
    rk_session_post(session, answers);
}

void rk_split_returned_value(const RkAnswer *change, RkAnswers *changes, RkAnswers *values)
{
    const RkStateChange *body = rk_answer_as(change, &rk_state_change_schema);
    if (!body || !body->stop || !body->stop->returned) {
        rk_answers_add(changes, change);
        return;
    }
    RkStop stop = *body->stop;
    RkReturnedValue value = {g_steal_pointer(&stop.returned),
                             g_steal_pointer(&stop.returned_content)};
    RkAnswer shared = *change;
    shared.body = &(RkStateChange){.state = body->state, .stop = &stop};
    rk_answers_add(changes, &shared);
    rk_answers_add(values, &(RkAnswer){.ranks = change->ranks,
                                       .app = change->app,
                                       .schema = &rk_returned_value_schema,
                                       .body = &value});
}
