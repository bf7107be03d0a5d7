/* transcript.h: the session's answers as plain text, for `set logging` and `pipe`. gdb's own log
 * would have the ranks of each gdb in one file, unmerged and in its machine interface's syntax. */
#pragma once

#include "front_end/session/session.h"

#include <stdio.h>

struct RkTranscript {
    char *name; /* Of the log file. */
    FILE *file; /* NULL while logging is off. */
    bool overwrites;
    bool redirects;      /* The log takes the place of the screen. */
    bool has_commands;   /* Each command is logged before its answers. */
    bool is_in_command;  /* Events are then logged with the command's reply. */
    bool is_configuring; /* That command is `set logging`, whose reply is not logged. */
};

RkTranscript *rk_transcript_new(void);
void rk_transcript_free(RkTranscript *transcript);

/** Turns logging off. */
void rk_transcript_close(RkTranscript *transcript);

/** Returns all of @answers, each line with its ranks unless it @is_report. */
char *rk_transcript_format(const RkSession *session, const RkAnswers *answers, bool is_report);

/** Writes that to the log, which must be on. Returns false if it cannot be written. */
bool rk_transcript_write(const RkSession *session, const RkAnswers *answers, bool is_report);

/** Logs @events if they have come between two commands. */
void rk_transcript_add_events(RkSession *session, const RkAnswers *events);

/** Logs the command @line, if the user has asked for that. */
void rk_transcript_add_command(RkSession *session, const char *line);

/** Logs lines of the output of @app. */
void rk_transcript_add_output(RkSession *session, const RkApp *app, const char *text);
