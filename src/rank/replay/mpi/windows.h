/* windows.h: one-sided communication. Other ranks write this rank's windows unseen, so at each call
 * that may synchronise, the log has the bytes that have changed in them. */
#pragma once

#include "rank/replay/mpi/call.h"

#pragma GCC visibility push(hidden)

/** Tests whether this rank has windows with memory. */
bool rk_windows_exist(void);

/** Tests whether any window differs from what the log has of it. */
bool rk_windows_have_changed(void);

/**
 * Logs the changes to all windows. If the program @has_run since the last time, it may have made
 * them itself, and a replay then keeps what it has stored.
 */
void rk_windows_exchange(bool has_run);

/** Keeps the regions that a get will fill. */
void rk_windows_add_fetch(RkReplayCall *call);

/** Logs the data of any get that has @request, which is complete. */
void rk_windows_complete_request(RkWord request);

/** Leaves any get that has @request, which is freed, for its window to complete. */
void rk_windows_forget_request(RkWord request);

/** After the calls that make, extend, shrink and free a window, and that complete transfers. */
void rk_windows_create(RkReplayCall *call);
void rk_windows_attach(RkReplayCall *call);
void rk_windows_detach(RkReplayCall *call);
void rk_windows_free(RkReplayCall *call);
void rk_windows_complete(RkReplayCall *call);

/** Before MPI_Win_free: forgets the memory that this takes away. */
void rk_windows_prepare_free(RkReplayCall *call);

/** After MPI_Alloc_mem and MPI_Free_mem. */
void rk_memory_allocate(RkReplayCall *call);
void rk_memory_free(RkReplayCall *call);

#pragma GCC visibility pop
