/* web_state.h: the session, and what the server keeps about it for its pages. */
#pragma once

#include "common/base/task.h"
#include "faces/web/session_log.h"
#include "front_end/session/commands.h"

typedef struct {
    RkSession *session;
    RkSessionLog log;
    int64_t epoch;        /* Grows whenever stacks or values may have changed. */
    json_t *notes;        /* The page's own settings: its watches, its tabs and the like. */
    GHashTable *files;    /* The interned paths that the job has named. No other file is served. */
    RkDeadlock *deadlock; /* Kept until ranks are resumed. NULL if there is none. */
    char *command;        /* The command line that is running, or NULL. */
    int64_t version;      /* Grows whenever anything but the log has changed. */
    RkCondition changed;  /* Is notified when the version or the log grows. */
    bool is_closing;      /* The session is over, and pages are told so. */
} RkWebState;

void rk_web_state_init(RkWebState *state, RkSession *session);

/** Does not free the session. */
void rk_web_state_clear(RkWebState *state);

/** Keeps a copy of @deadlock, which may be NULL, for the page's notice. */
void rk_web_state_set_deadlock(RkWebState *state, const RkDeadlock *deadlock);

/** Makes the pages fetch the session's state again. */
void rk_web_state_mark_changed(RkWebState *state);

/** Parses @ranks, such as "$a{0-3}". Returns the focus for NULL. */
RkSelection *rk_web_select_ranks(const RkWebState *state, const char *ranks, GError **error);

/** Lets the page read @file, which may be NULL. */
void rk_web_allow_file(RkWebState *state, const char *file);

/* These are going away. */
typedef json_t *RkAsk(RkWebState *web_state, const json_t *question, GError **error);
RkAsk rk_ask_stacks, rk_ask_verdict, rk_ask_files, rk_ask_source;
RkAsk rk_ask_variables, rk_ask_array;
RkSelection *rk_web_state_select(const RkWebState *web_state, const json_t *question,
                                 GError **error);
const char *rk_question_text(const json_t *question, const char *key);
json_t *rk_json_printable(const char *text);
void rk_web_state_name_file(RkWebState *web_state, const char *file);
