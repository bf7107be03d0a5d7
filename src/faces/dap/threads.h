/* threads.h: groups of ranks as the editor's threads, and their frames. The stopped ranks that have
 * the same stack are one thread, and an application's running ranks are another. */
#pragma once

#include "common/protocol/inspect_messages.h"
#include "faces/dap/adapter.h"

typedef struct {
    int id; /* Follows from its lowest rank, and so stays the same from step to step. */
    RkApp *app;
    RkRankSet *ranks;
    RkFrameList *stack; /* NULL while it runs. */
} RkDapThread;

/** Has Neovim show and step a stopped thread with some of @ranks. Other editors let the user
 * choose. */
void rk_dap_follow_ranks(RkAdapter *adapter, const RkSelection *ranks);

RkDapHandler rk_dap_list_threads, rk_dap_list_frames, rk_dap_describe_exception;

/**
 * Groups the ranks anew, and sends the editor events for what has changed. The stops among @events,
 * which may be NULL, are given DAP's @reason, or with NULL each its own.
 */
void rk_dap_update_threads(RkAdapter *adapter, const RkAnswers *events, const char *reason);

/** Has Neovim follow a stopped thread with some of @ranks. Other editors let the user choose. */
void rk_dap_follow_ranks(RkAdapter *adapter, const RkSelection *ranks);

/** Returns the thread that the "threadId" of @arguments names. */
RkDapThread *rk_dap_find_thread(const RkAdapter *adapter, const json_t *arguments, GError **error);

/** Returns the ranks of @thread. */
RkSelection *rk_dap_select(const RkDapThread *thread);

/** Forgets the frames of @thread, and their handles. */
void rk_dap_mark_running(RkAdapter *adapter, RkDapThread *thread);
