/* link.h: the rank's connection to its agent. Without an agent, these calls do nothing. */
#pragma once

#include <stdbool.h>

/**
 * Finds the agent in @environment and lets it take up the process. This runs before the C
 * library and the sanitizers have started, so it uses only system calls. Returns whether the agent
 * takes the process for a rank.
 */
bool rk_link_greet(char **environment);

/** Hands the ledger to the agent. The caller keeps @fd. */
void rk_link_share_ledger(int fd);

/** Hands over the file of RK_LINK_RAISE. The caller keeps @fd. */
void rk_link_share_exception(int fd);

/** Tells the agent that the rank is entering MPI_Abort. Returns once it has read all ranks. */
void rk_link_announce_abort(void);

/** Tells the agent that the process exits with @status. Returns once it is no longer traced. */
void rk_link_leave(int status);
