/* desk.h: what pages ask the debugger, and what is kept for them. page/protocol.ts has the forms.
 */
#pragma once

#include "debugger/commands.h"
#include "web/journal.h"

typedef struct {
    RkDebugger *debugger;
    RkJournal journal;
    int64_t epoch;        /* Grows whenever stacks or values may have changed. */
    json_t *notes;        /* The page's own: its watches, its tabs and the like. */
    GHashTable *files;    /* The interned paths that the job has named. No other is served. */
    const char *deadlock; /* What was said of a proven one, until ranks move. Interned. */
} RkDesk;

/** Returns the response's body, or NULL on failure. */
typedef json_t *RkAsk(RkDesk *desk, const json_t *question, GError **error);

RkAsk rk_ask_run, rk_ask_look, rk_ask_completions;
RkAsk rk_ask_stacks, rk_ask_verdict, rk_ask_files, rk_ask_source;
RkAsk rk_ask_variables, rk_ask_array;

/** Runs @line as if it had been typed, on @ranks or with NULL on the focus. */
void rk_desk_run(RkDesk *desk, const RkSelection *ranks, const char *line);

/** Enters what has happened between commands. */
void rk_desk_tell(RkDesk *desk, const RkAnswers *news);

/** Returns the applications with their ranks' states, the focus, the sets and the breakpoints. */
json_t *rk_desk_describe(RkDesk *desk);

/** Returns the "ranks" of @question, or without those the focus. */
RkSelection *rk_desk_select(const RkDesk *desk, const json_t *question, GError **error);

/** Returns @key's text, or "". */
const char *rk_question_text(const json_t *question, const char *key);

/** Lets the page read @file, which may be NULL. */
void rk_desk_name_file(RkDesk *desk, const char *file);
