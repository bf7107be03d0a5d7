/* completion.h: completes a command's name, a set's name, or what gdb knows. */
#pragma once

#include "front_end/session/session.h"

/** Returns the words that can complete the last one of @line. */
GPtrArray *rk_session_complete(RkSession *session, const char *line);
