/* ledger_pack.h: the compact form in which a node sends its ranks' ledgers.
 *
 * A table that is alike on many ranks is sent once. Tables are alike if they are equal but for
 * numbers that are at the same distance from each rank's own number, as its neighbours are, or from
 * the id of its first thread. The form follows the field tables of rank_ledger.c. */
#pragma once

#include "common/model/rank_state.h"

/** Packs the RkRankState in @states, but not their cpu_us. Without @explains, the tables that only
 * explain are left out.
 */
GBytes *rk_ledgers_pack(const GArray *states, bool explains);

/**
 * Returns an array of RkRankState that owns their ledgers; or NULL if @bytes are damaged, or hold a
 * ledger that is not valid or has no rank. The ledgers share their equal tables: never change one.
 */
GArray *rk_ledgers_unpack(GBytes *bytes);
