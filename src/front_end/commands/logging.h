/* logging.h: `set logging`, and the logging of replies. See front_end/session/transcript.h. */
#pragma once

#include "front_end/commands/invocation.h"

/** Serves `set logging`. Without @arguments it shows the settings. */
bool rk_logging_configure(const RkInvocation *call, const char *arguments, GError **error);

/** Serves `set trace-commands`. */
bool rk_logging_set_tracing(const RkInvocation *call, const char *value, GError **error);

/** Logs @reply. If the log takes the place of the screen, @reply keeps only errors and states. */
void rk_logging_add_reply(RkSession *session, RkReply *reply);
