/* transcript.h: the session's answers as plain text, for `set logging` and `pipe`. gdb's own log
 * would have the ranks of each gdb in one file, unmerged and in its machine interface's syntax. */
#pragma once

#include "front_end/session/commands.h"

RkTranscript *rk_transcript_new(void);
void rk_transcript_free(RkTranscript *transcript);

/** Returns all of @answers, each line with its ranks unless it @is_report. */
char *rk_transcript_format(const RkSession *session, const RkAnswers *answers, bool is_report);

/** Serves `set logging`. Without @arguments it shows the settings. */
bool rk_transcript_configure(const RkInvocation *call, const char *arguments, GError **error);

/** These two stand around each command. The second logs @reply, and if the log is to take the
 * screen's place leaves only its errors. */
void rk_transcript_begin_command(RkTranscript *transcript);
void rk_transcript_end_command(RkSession *session, RkReply *reply);

/** Logs @answers that have come between two commands. */
void rk_transcript_add_news(RkSession *session, const RkAnswers *answers);
