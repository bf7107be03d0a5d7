/* console.h: runs the debugger's commands, and prints what they and the job say. */
#pragma once

#include "faces/cli/offline.h"
#include "front_end/commands/interpreter.h"

#include <stdio.h>

typedef struct {
    RkSession *session;
    bool is_json;
    RkRenderOptions render;
    bool has_failed; /* Some command has failed. */
    char *repeated;  /* What an empty line runs, or NULL. */
    bool is_batch;   /* See RkInvocation. */
    /** Erases the prompt before anything is printed, unless NULL. */
    void (*make_room)(void *data);
    void *data;
    RkOffline *offline; /* Gets all that is printed; or NULL. */
} RkConsole;

void rk_console_run(RkConsole *console, const char *line);

/** Refuses a block that lacks its `end`, since no more lines will come. */
void rk_console_finish(RkConsole *console);

/** Runs the commands of breakpoints that were hit. Returns until when the prompt may be idle. */
int64_t rk_console_serve_hits(RkConsole *console);

/** Prints what has happened between commands. */
void rk_console_show(RkConsole *console, const RkAnswers *answers);

/** For RkSessionOptions, with an RkConsole as @data. */
void rk_console_show_output(const RkApp *app, const char *text, void *data);
void rk_console_note_events(const RkApp *app, const RkAnswers *log, void *console);
void rk_console_note_stacks(const RkApp *app, const RkReport *report, void *console);
void rk_console_show_traces(const RkAnswers *traces, void *console);
