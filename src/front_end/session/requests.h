/* requests.h: asks ranks of several applications, and adds answers on their behalf. */
#pragma once

#include "front_end/session/session.h"

/**
 * Sends the request @body, a struct of @schema, to @ranks, and adds their sorted answers. If the
 * user interrupts, the ranks that have not answered get an RkNotice. thread_uses.h says what
 * becomes of the selection's threads.
 */
void rk_session_ask(RkSession *session, const RkSelection *ranks, const RkSchema *schema,
                    const void *body, RkAnswers *answers);

/** The same for a request that needs stopped ranks. The others get an RkNotice of their state. */
void rk_session_ask_stopped_ranks(RkSession *session, const RkSelection *ranks,
                                  const RkSchema *schema, const void *body, RkAnswers *answers);

/**
 * Like rk_session_ask() for those of @ranks that have ended. Their debuggers still have the user's
 * variables, settings and counts of hits; @body must need nothing else.
 */
void rk_session_ask_ended_ranks(RkSession *session, const RkSelection *ranks,
                                const RkSchema *schema, const void *body, RkAnswers *answers);

/**
 * Adds an RkPlainText with the formatted text, on behalf of @ranks or with NULL of Rankle. It is
 * for help, usage and reports. Facts about ranks get a typed answer; see rk_selection_reply().
 */
void rk_session_say(RkAnswers *answers, const RkSelection *ranks, bool is_error, const char *format,
                    ...) G_GNUC_PRINTF(4, 5);

/** Keeps @answers for `values`, if a face may have left out some of them or of their ranks. */
void rk_session_keep_answers(RkSession *session, const RkAnswers *answers);

/** Has @answers shown with the next events, for a face that has no reply to put them in. */
void rk_session_post(RkSession *session, const RkAnswers *answers);
