/* site_reader.h: turns the call paths that a rank has recorded into places in the user's code. */
#pragma once

#include "node/stacks/stack_reader.h"

/**
 * Fills the sites of @ledger, a whole copy from @source, and gives its operations their ids, once.
 * It reads the process @pid without stopping it. If that has ended, no site is known.
 */
void rk_stack_reader_name_sites(RkStackReader *reader, pid_t pid, const RkLedgerReader *source,
                                RkRankLedger *ledger);

/** Returns the user's place for the rank's own @number of a site; all zero if it is not known. */
RkFrame rk_stack_reader_find_site(RkStackReader *reader, pid_t pid, const RkLedgerReader *source,
                                  uint16_t number);
