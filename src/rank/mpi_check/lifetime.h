/* lifetime.h: when a call may be made, and by which thread. */
#pragma once

#include "rank/mpi_check/call.h"

/** @job must stay valid. MPI_Finalize is to call @note_closed after the program's callbacks. */
void rk_lifetime_prepare(const char *job, RkDeleteFunc *note_closed);

/** Reports a call at a wrong time or from a wrong thread. Returns whether MPI is running. */
bool rk_lifetime_enter(RkMpiCall *call);

/** Follows each rk_lifetime_enter(). */
void rk_lifetime_leave(const RkMpiCall *call);

/** Tests whether several threads are in MPI. */
bool rk_lifetime_is_concurrent(void);

/** Notes that the process exits, outside any call. */
void rk_lifetime_exit(void);
