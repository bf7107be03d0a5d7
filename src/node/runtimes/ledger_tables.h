/* ledger_tables.h: turns the tables of a rank's ledger into those of an RkRankLedger. The rank may
 * write at any time, so each entry is read once, by value, and every index is checked. */
#pragma once

#include "common/model/rank_ledger.h"

/** One attempt at a copy. */
typedef struct {
    const RkLedgerPage *page;
    const char *const *call_names; /* RK_LEDGER_CALLS of them, interned. */
    RkLedgerHeader header;
    bool with_history; /* Otherwise only the last few collectives are copied. */
    RkRankLedger *copy;
} RkLedgerReading;

/** Fills the callers of @reading->copy, and if it is to be whole its other tables. */
void rk_ledger_read_tables(const RkLedgerReading *reading);

/** Interns a name of the ledger's, which need not end within its field. */
const char *rk_ledger_intern_name(const char name[RK_LEDGER_NAME_BYTES]);
