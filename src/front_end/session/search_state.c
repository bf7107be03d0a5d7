#include "front_end/session/search_state.h"

void rk_session_note_resume(RkSession *session)
{
    session->n_resumes++;
    session->search.guess_at_us = session->search.guess_pause_us = 0;
    rk_answers_clear(session->search.shown_waits);
}

void rk_session_stop_search(RkSession *session)
{
    rk_task_stop(g_steal_pointer(&session->search.task));
}
