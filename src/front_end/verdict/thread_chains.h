/* thread_chains.h: picks from each rank's thread waits the one chain that explains most. */
#pragma once

#include "common/model/report.h"

/**
 * Sets the chains of @report from its thread waits. A rank's chain starts at its main thread. If
 * that one is blocked and its chain shows no fault, a faulty chain among the other threads is taken
 * instead; if it leads into MPI, one that a lock or barrier keeps behind that call. A report
 * without thread waits, as an older Rankle saved it, keeps its chains.
 */
void rk_report_find_chains(RkReport *report);
