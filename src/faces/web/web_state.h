/* web_state.h: what pages ask the debugger, and what is kept for them. page/protocol.ts has the
 * forms.
 */
#pragma once

#include "faces/web/session_log.h"
#include "front_end/session/commands.h"

typedef struct {
    RkSession *session;
    RkJournal journal;
    int64_t epoch;        /* Grows whenever stacks or values may have changed. */
    json_t *notes;        /* The page's own: its watches, its tabs and the like. */
    GHashTable *files;    /* The interned paths that the job has named. No other is served. */
    const char *deadlock; /* What was said of a proven one, until ranks move. Interned. */
} RkWebState;

/** Returns the response's body, or NULL on failure. */
typedef json_t *RkAsk(RkWebState *web_state, const json_t *question, GError **error);

RkAsk rk_ask_run, rk_ask_look, rk_ask_completions;
RkAsk rk_ask_stacks, rk_ask_verdict, rk_ask_files, rk_ask_source;
RkAsk rk_ask_variables, rk_ask_array;

/** Runs @line as if it had been typed, on @ranks or with NULL on the focus. */
void rk_web_state_run(RkWebState *web_state, const RkSelection *ranks, const char *line);

/** Enters what has happened between commands. */
void rk_web_state_tell(RkWebState *web_state, const RkAnswers *news);

/** Returns the applications with their ranks' states, the focus, the sets and the breakpoints. */
json_t *rk_web_state_describe(RkWebState *web_state);

/** Returns the "ranks" of @question, or without those the focus. */
RkSelection *rk_web_state_select(const RkWebState *web_state, const json_t *question,
                                 GError **error);

/** Returns @key's text, or "". */
const char *rk_question_text(const json_t *question, const char *key);

/** Lets the page read @file, which may be NULL. */
void rk_web_state_name_file(RkWebState *web_state, const char *file);
