/* script_runner.h: how a face is shown the commands that one line of the user's leads to. */
#pragma once

#include "front_end/commands/invocation.h"

typedef struct {
    RkSession *session;
    bool is_batch;        /* See RkInvocation. */
    bool files_are_batch; /* The lines of a command file are run so, whatever @is_batch is. */
    /** Is called before each line that the user has typed or a file has, unless NULL. */
    void (*begin)(const char *line, void *data);
    /**
     * Is called after each such line. The lines of a command file follow the `source` that read it.
     * The commands of a block or breakpoint come before the line that ran them, if they answer.
     */
    void (*show)(const char *line, const RkReply *reply, void *data);
    /** Is given the hits at which ranks stay once their commands have run, unless NULL. */
    void (*keep_stops)(const RkAnswers *stops, void *data);
    void *data;
} RkScriptRunner;
