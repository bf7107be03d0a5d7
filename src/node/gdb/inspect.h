/* inspect.h: asks inferiors things that do not move them. Lists are of RkInferior. */
#pragma once

#include "node/gdb/gdb_pool.h"
#include "node/target/snapshot.h"

/** Lists the source: around @line, or with 0 around the selected line and then on from there. */
void rk_inspect_list(const GPtrArray *inferiors, uint32_t line, RkAnswers *answers);

/** Returns the kernel's id for gdb's @thread, or 0. */
pid_t rk_inspect_find_tid(RkInferior *inferior, int thread);

/** Returns gdb's id for the thread @tid of @inferior, or @fallback. */
int rk_inspect_find_thread(RkInferior *inferior, pid_t tid, int fallback);

/** Fills prepared RkSnapshots as rk_pause_and_copy() does. */
void rk_inspect_copy(RkGdbPool *pool, GPtrArray *snapshots);

/** Marks those of its threads that are a GPU's. */
void rk_inspect_find_waves(RkInferior *inferior);
