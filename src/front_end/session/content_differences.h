/* content_differences.h: finds where values differ that print alike. */
#pragma once

#include "front_end/session/session.h"

/**
 * Completes each RkContent in @answers, which the ranks have just given. A value that prints like
 * another but differs from it is told where. That takes further requests, but no evaluation.
 */
void rk_contents_tell_apart(RkSession *session, RkAnswers *answers);
