/* link.h: the rank's connection to its agent. Without an agent, both calls do nothing. */
#pragma once

/** Hands the ledger to the agent. The caller keeps @fd. */
void rk_link_share_ledger(int fd);

/** Tells the agent that the rank is entering MPI_Abort. Returns once it has read all ranks. */
void rk_link_announce_abort(void);
