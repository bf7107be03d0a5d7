/* adapter.h: a debugging session as an editor sees it. The stopped ranks that have one stack are
 * one thread, and an application's running ranks are another. */
#pragma once

#include "faces/dap/wire.h"
#include "front_end/session/commands.h"
#include "front_end/session/variables.h"

typedef struct {
    int id; /* Follows from its lowest rank, and so stays the same from step to step. */
    RkApp *app;
    RkRankSet *ranks;
    json_t *frames; /* As the agent's "stack" gives them; NULL while it runs. */
} RkDapThread;

/** A frame or a variable that the editor knows by a number, until its ranks are resumed. */
typedef struct {
    RkSelection *ranks;
    int depth;            /* Of the frame; -1 for whichever is selected. */
    RkVariable *variable; /* NULL for the frame itself, and for its scope. */
    GPtrArray *parts;     /* RkVariable, once they have been listed. */
} RkDapHandle;

typedef struct {
    RkWire wire;
    RkSession *session;
    GPtrArray *threads;
    GHashTable *handles; /* By number. */
    int last_handle;
    json_t *breakpoints;     /* For each file or kind, from each one's command to its state. */
    GPtrArray *step_targets; /* The names that were offered last; interned. */
    int line_offset;         /* 1 if the editor counts lines from 0. */
    bool is_started, is_configured, stops_at_entry, has_ended;
    bool has_chosen_frames;
} RkAdapter;

/** Makes all but the session and the handles. */
void rk_dap_adapter_init(RkAdapter *adapter);

/** Frees all but the session. */
void rk_dap_adapter_clear(RkAdapter *adapter);

/** Returns the response's body, or NULL for none. */
typedef json_t *RkDapHandler(RkAdapter *adapter, const json_t *arguments, GError **error);

RkDapHandler rk_dap_launch, rk_dap_attach, rk_dap_finish_configuring, rk_dap_run_command,
    rk_dap_complete;
RkDapHandler rk_dap_list_threads, rk_dap_list_frames, rk_dap_continue, rk_dap_next, rk_dap_step_in,
    rk_dap_step_out, rk_dap_pause, rk_dap_list_step_targets;
RkDapHandler rk_dap_set_breakpoints, rk_dap_set_function_breakpoints,
    rk_dap_set_exception_breakpoints;
RkDapHandler rk_dap_list_scopes, rk_dap_list_variables, rk_dap_set_variable, rk_dap_evaluate;

/** Returns a line "[RANKS] TEXT" for each of @answers, or with @only_errors for each error. */
char *rk_dap_format(const RkAdapter *adapter, const RkAnswers *answers, bool only_errors);

/** Returns @text as JSON, fit to be shown on one line. */
json_t *rk_dap_label(const char *text);

/** Groups the ranks anew, and tells the editor. Stops among @news have @reason, unless that is
 * NULL. */
void rk_dap_update_threads(RkAdapter *adapter, const RkAnswers *news, const char *reason);
RkDapThread *rk_dap_find_thread(const RkAdapter *adapter, const json_t *arguments, GError **error);
RkSelection *rk_dap_select(const RkDapThread *thread);

/** Forgets its frames, and their handles. */
void rk_dap_mark_running(RkAdapter *adapter, RkDapThread *thread);

/** Tells the editor of the breakpoints whose place or advice has changed. */
void rk_dap_update_breakpoints(RkAdapter *adapter);

/* These are going away: see handles.h. */
int rk_dap_add_handle(RkAdapter *adapter, const RkSelection *ranks, int depth,
                      RkVariable *variable);
void rk_dap_handle_free(RkDapHandle *handle);

RkDapHandle *rk_dap_enter(RkAdapter *adapter, const json_t *arguments, const char *key,
                          GError **error);
