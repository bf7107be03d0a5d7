/* script.h: runs a line that the user has given, and the command files that it leads to. The
 * prompt, the editor and the page all use this. */
#pragma once

#include "front_end/commands/interpreter.h"

typedef struct {
    RkSession *session;
    bool is_batch;        /* See RkInvocation. */
    bool files_are_batch; /* The lines of a command file are run so, whatever @is_batch is. */
    /** Is called before each line, unless NULL. */
    void (*begin)(const char *line, void *data);
    /** Is called after each line. The lines of a command file follow the `source` that read it. */
    void (*show)(const char *line, const RkReply *reply, void *data);
    void *data;
} RkScriptRunner;

/** Runs @line on @ranks, or with NULL on the focus. A command file's lines go to the focus. */
void rk_script_runner_run(const RkScriptRunner *runner, const RkSelection *ranks, const char *line);
