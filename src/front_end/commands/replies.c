#include "front_end/commands/replies.h"

#include "front_end/commands/logging.h"
#include "front_end/session/app_tasks.h"
#include "front_end/session/cut_values.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/requests.h"
#include "front_end/session/transcript.h"

RkReply rk_reply_begin(RkSession *session)
{
    // A script's commands may never wait, and a signal must still be taken between them.
    rk_task_yield();
    rk_session_catch_up(session);
    session->has_cut_short = session->transcript->is_configuring = false;
    session->transcript->is_in_command = true;
    return (RkReply){rk_answers_new()};
}

void rk_reply_finish(RkReply *reply, RkSession *session, const GError *error)
{
    session->transcript->is_in_command = false;
    if (session->has_cut_short) {
        rk_session_take_interrupt(session);
    }
    if (error) {
        reply->has_failed = true;
        reply->is_report = reply->is_rendered = false;
        rk_session_say(reply->answers, NULL, true, "%s", error->message);
    }
    rk_cut_values_tell_any(reply->answers);
    if (!reply->is_whole) {
        rk_session_keep_answers(session, reply->answers);
    }
    rk_logging_add_reply(session, reply);
}
