/* call_sites.h: numbers the call paths by which the program reaches MPI; see
 * common/rank_interface/sites.h. A whole path is kept, since the user's own line may lie behind a
 * language binding, a library or a wrapper. */
#pragma once

#include "common/rank_interface/sites.h"

#pragma GCC visibility push(hidden)

/** Starts recording into @sites. Call it once, before any other thread can call MPI. */
void rk_call_sites_open(RkLedgerSites *sites);

/**
 * Returns the site of the call in progress, or RK_NO_SITE. A path that was seen before costs a few
 * loads for each frame, and takes no lock. Call it without the recorder's lock.
 */
uint16_t rk_call_site(void);

#pragma GCC visibility pop
