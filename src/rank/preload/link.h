/* link.h: the rank's connection to its agent. Without an agent, these calls do nothing. */
#pragma once

#include "common/rank_interface/link.h"

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    RK_ROLE_NO_RANK,
    RK_ROLE_WATCHED, /* The agent takes it for a rank. */
    RK_ROLE_DEBUGGED,
} RkProcessRole;

/**
 * Finds the agent in @environment, and registers the process with it. This runs before the C
 * library and the sanitizers have started, so it uses only system calls. @python_hook may be
 * NULL.
 */
RkProcessRole rk_link_register(char **environment, const void *python_hook);

/** Returns a descriptor of Rankle's library @name from the agent, or -1. May run after vfork(). */
int rk_link_fetch_library(const char *name);

/** Writes the value for RK_LINK_IDENTITY_VARIABLE to @text. Returns false if there is none. */
bool rk_link_fetch_identity(char *text, size_t room);

/** Returns which rank this is, if the job is recorded and the agent has said so; else NULL. */
const RkLinkPlace *rk_link_place(void);

/** Registers a child that has just been forked. */
void rk_link_announce_fork(void);

/** Sends RK_LINK_MEMBER, and returns the role that the agent gives the process. */
RkProcessRole rk_link_announce_member(RkLinkHint hint, bool is_ending);

/** Hands the ledger to the agent. The caller keeps @fd. */
void rk_link_share_ledger(int fd);

/** Hands over the file of RK_LINK_RAISE. The caller keeps @fd. */
void rk_link_share_exception(int fd, bool is_of_thread);

/** Tests whether the user wants a debugger at an uncaught Python exception. */
bool rk_link_wants_post_mortem(void);

/** Sends RK_LINK_POST_MORTEM if so, and waits. Returns whether a debugger is coming. */
bool rk_link_offer_post_mortem(bool is_child);

/** Tells the agent that the rank is entering MPI_Abort, and waits until it has read all ranks. */
void rk_link_announce_abort(void);

/** The same for a fatal MPI error, with @status 0, or for an exit() that ends the job. */
void rk_link_announce_failure(int status);

/** Tells the agent that the process exits with @status. Returns once it is no longer traced. */
void rk_link_leave(int status);

/** Sends RK_LINK_PRIVILEGED_EXEC, and returns once the agent has acted on it. Keeps errno. */
void rk_link_announce_privileged_exec(bool has_failed);

/** Returns once the agent traces all threads again. A signal handler may call it. */
void rk_link_recall_agent(void);
