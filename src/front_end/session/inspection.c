#include "front_end/session/inspection.h"

#include "common/base/scoped.h"
#include "common/protocol/answer_facts.h"
#include "front_end/session/app_states.h"
#include "front_end/session/requests.h"

// Asks for a new selection. A later `break LINE` means the file of the frame that was shown last,
// so each rank's state is updated.
static void ask_to_select(RkSession *session, const RkSelection *ranks, const RkSchema *schema,
                          const void *request, RkAnswers *answers)
{
    rk_session_ask_stopped_ranks(session, ranks, schema, request, answers);
    rk_session_remember_frames(session, answers);
}

void rk_session_remember_frames(RkSession *session, const RkAnswers *answers)
{
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        if (rk_answer_facts(answer).has_state) {
            RkApp *app = rk_apps_find(session->apps, answer->app);
            // A rank may have ended while other ranks' answers were still awaited.
            g_autoptr(RkRankSet) stopped = rk_app_ranks_in_state(app, RK_IS_STOPPED);
            rk_rank_set_keep(stopped, answer->ranks);
            RkAnswer state = *answer;
            state.ranks = stopped;
            if (!rk_rank_set_is_empty(stopped)) {
                rk_answers_remove(app->states, stopped);
                rk_answers_add(app->states, &state);
            }
        }
    }
}

void rk_session_select_frame(RkSession *session, const RkSelection *ranks,
                             const RkSelectFrame *request, RkAnswers *answers)
{
    ask_to_select(session, ranks, &rk_select_frame_schema, request, answers);
}

void rk_session_select_listed_frame(RkSession *session, const RkSelection *ranks, int index)
{
    g_autoptr(RkAnswers) ignored = rk_answers_new();
    rk_session_ask(session, ranks, &rk_select_frame_schema,
                   &(RkSelectFrame){RK_FRAME_IN_LIST, index}, ignored);
}

void rk_session_select_thread(RkSession *session, const RkSelection *ranks, uint32_t number,
                              RkAnswers *answers)
{
    ask_to_select(session, ranks, &rk_select_thread_schema, &(RkSelectThread){number}, answers);
}

void rk_session_select_gpu_thread(RkSession *session, const RkSelection *ranks,
                                  const RkSelectGpuThread *request, RkAnswers *answers)
{
    ask_to_select(session, ranks, &rk_select_gpu_thread_schema, request, answers);
}

void rk_session_list(RkSession *session, const RkSelection *ranks, RkListTopic topic,
                     RkAnswers *answers)
{
    rk_session_ask_stopped_ranks(session, ranks, &rk_list_items_schema, &(RkListItems){topic},
                                 answers);
}

GPtrArray *rk_session_list_source_files(RkSession *session)
{
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_session_ask(session, all, &rk_list_source_files_schema, NULL, answers);
    GPtrArray *paths = g_ptr_array_new();
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        const RkSourceFile *file = rk_answer_as(answer, &rk_source_file_schema);
        if (file) {
            g_ptr_array_add(paths, (gpointer)file->path);
        }
    }
    return paths;
}
