#include "front_end/session/kept_history.h"

#include "common/base/scoped.h"
#include "common/protocol/history_messages.h"
#include "front_end/session/app_requests.h"
#include "front_end/session/app_states.h"
#include "front_end/session/requests.h"

enum {
    MAX_VALUES = 100, // Of one rank.
};

RkAnswers *rk_kept_history_read(RkSession *session, const RkSelection *ranks)
{
    g_autoptr(RkSelection) live = rk_selection_in_state(ranks, RK_IS_LIVE),
                           ended = rk_selection_in_state(ranks, RK_IS_ENDED);
    RkExportHistory request = {MAX_VALUES};
    RkAnswers *histories = rk_answers_new();
    rk_session_ask(session, live, &rk_export_history_schema, &request, histories);
    rk_session_ask_ended_ranks(session, ended, &rk_export_history_schema, &request, histories);
    return histories;
}

void rk_kept_history_restore(const RkAnswers *histories, RkApp *app)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(g_free);
    RK_FOREACH (const RkAnswer, answer, histories->items) {
        const RkKeptHistory *kept = rk_answer_as(answer, &rk_kept_history_schema);
        if (kept) {
            RkKeptHistory borrowed = {kept->length, kept->constants, answer->ranks};
            g_ptr_array_add(list, g_memdup2(&borrowed, sizeof borrowed));
        }
    }
    if (list->len > 0) {
        g_autoptr(RkRankSet) live = rk_app_ranks_in_state(app, RK_IS_LIVE);
        g_autoptr(RkAnswers) ignored = rk_answers_new();
        rk_app_ask(app, live, &rk_import_history_schema, &(RkImportHistory){list}, ignored);
    }
}
