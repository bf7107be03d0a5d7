/* web_state.h: the session, and what the server keeps about it for its pages. */
#pragma once

#include "common/base/task.h"
#include "faces/web/session_log.h"
#include "front_end/commands/invocation.h"

typedef struct {
    RkSession *session;
    RkSessionLog log;
    int64_t epoch;     /* Grows whenever stacks or values may have changed. */
    json_t *notes;     /* The page's own settings: its tabs, its theme and the like. */
    json_t *watches;   /* Their expressions. */
    GHashTable *files; /* The interned paths that the job has named. No other file is served. */
    char *deadlock;    /* The summary of the last proven one, or NULL. */
    uint32_t n_resumes_at_deadlock;
    char *command;       /* The command line that is running, or NULL. */
    int64_t version;     /* Grows whenever anything but the log has changed. */
    RkCondition changed; /* Is notified when the version or the log grows. */
    bool is_closing;     /* The session is over, and pages are told so. */
} RkWebState;

void rk_web_state_init(RkWebState *state, RkSession *session);

/** Does not free the session. */
void rk_web_state_clear(RkWebState *state);

void rk_web_state_note_deadlock(RkWebState *state, const RkDeadlock *deadlock);

/** Returns the printable summary of a deadlock that still holds, or NULL. */
const char *rk_web_state_deadlock(const RkWebState *state);

/** Makes the pages fetch the session's state again. */
void rk_web_state_mark_changed(RkWebState *state);

/** Parses @ranks, such as "$a{0-3}". Returns the focus for NULL. */
RkSelection *rk_web_select_ranks(const RkWebState *state, const char *ranks, GError **error);

/** Reads a `Selection` of the page, which must name some ranks. Returns the focus for NULL. Fails
 * if there is no application. */
RkSelection *rk_web_read_selection(const RkWebState *state, const json_t *selection,
                                   GError **error);

/** Lets the page read @file, which may be NULL. */
void rk_web_allow_file(RkWebState *state, const char *file);
