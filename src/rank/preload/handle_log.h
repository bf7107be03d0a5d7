/* handle_log.h: the table of handles in the call log. Each function takes the lock. */
#pragma once

#include "common/rank_interface/call_log.h"

#pragma GCC visibility push(hidden)

/** Enters a handle that MPI has just made. Under a PMPI tool the same one comes twice. */
void rk_handle_log_add(const RkLoggedHandle *made);

/** Notes the sizes of a datatype that has been committed. */
void rk_handle_log_commit(const RkLoggedHandle *committed);

void rk_handle_log_free(RkHandleKind kind, uint64_t handle, uint16_t site);

#pragma GCC visibility pop
