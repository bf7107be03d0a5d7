/* link.h: the rank's connection to its agent. Without an agent, these calls do nothing. */
#pragma once

#include <stdbool.h>

typedef enum {
    RK_BYSTANDER,
    RK_WATCHED, /* The agent takes it for a rank. */
    RK_DEBUGGED,
} RkStanding;

/**
 * Finds the agent in @environment and lets it take up the process. This runs before the C
 * library and the sanitizers have started, so it uses only system calls. @python_hook may be NULL.
 */
RkStanding rk_link_greet(char **environment, const void *python_hook);

/** Lets the agent take up a child that has just been forked. */
void rk_link_announce_fork(void);

/** Hands the ledger to the agent. The caller keeps @fd. */
void rk_link_share_ledger(int fd);

/** Hands over the file of RK_LINK_RAISE. The caller keeps @fd. */
void rk_link_share_exception(int fd);

/** Tells the agent that the rank is entering MPI_Abort. Returns once it has read all ranks. */
void rk_link_announce_abort(void);

/** Tells the agent that the process exits with @status. Returns once it is no longer traced. */
void rk_link_leave(int status);

/** Returns once the agent traces all threads again. A signal handler may call it. */
void rk_link_recall_agent(void);
