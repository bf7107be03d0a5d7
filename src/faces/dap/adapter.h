/* adapter.h: a debugging session as an editor sees it. */
#pragma once

#include "faces/dap/wire.h"
#include "front_end/commands/interpreter.h"
#include "front_end/session/variables.h"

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
    GPtrArray *threads;  /* RkDapThread; see threads.h. */
    GHashTable *handles; /* By number. */
    int last_handle;
    json_t *breakpoints;      /* For each file or kind, from each one's command to its state. */
    GPtrArray *step_targets;  /* The names that were offered last; interned. */
    GPtrArray *fetched_paths; /* Interned. One's sourceReference is its position from 1. */
    int line_offset;          /* 1 if the editor counts lines from 0. */
    bool is_started, is_configured, stops_at_entry, has_ended;
    bool has_chosen_frames;
    GHashTable *log_points; /* RkLogPoint, by the number of its tracepoint. */

    /* For Neovim; see neovim.h. */
    bool is_neovim;
    int followed_thread; /* Or 0. */
    int wanted_thread;   /* The one that the user has last stepped or chosen, or 0. */
} RkAdapter;

/** Makes all but the session and the handles. */
void rk_dap_adapter_init(RkAdapter *adapter);

/** Frees all but the session. */
void rk_dap_adapter_clear(RkAdapter *adapter);

/** Returns the response's body, or NULL for none. */
typedef json_t *RkDapHandler(RkAdapter *adapter, const json_t *arguments, GError **error);

/** Returns a line "[RANKS] TEXT" for each of @answers, or with @only_errors for each error. */
char *rk_dap_format(const RkAdapter *adapter, const RkAnswers *answers, bool only_errors);

/** The same for all of @answers, with no list of ranks cut short. */
char *rk_dap_format_whole(const RkAdapter *adapter, const RkAnswers *answers);

/** Returns @text as JSON, fit to be shown on one line. */
json_t *rk_dap_label(const char *text);
