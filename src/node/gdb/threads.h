/* threads.h: asks gdb for the kernel's ids and the registers of threads. See RkInspectOps. */
#pragma once

#include "node/backend/inspect_ops.h"

pid_t rk_gdb_find_tid(RkInferior *inferior, int thread);
char *rk_gdb_read_thread_name(RkInferior *inferior, int thread);
int rk_gdb_find_thread(RkInferior *inferior, pid_t tid, int fallback);
void rk_gdb_copy_threads(const GPtrArray *inferiors, const GPtrArray *snapshots);
void rk_gdb_synchronise(const GPtrArray *inferiors);
