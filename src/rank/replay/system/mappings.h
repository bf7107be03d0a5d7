/* mappings.h: mapped files. The log has what a file held when it was mapped, and a replay puts that
 * into private memory, so that a fork is still a checkpoint. */
#pragma once

#pragma GCC visibility push(hidden)

/** Writes what the rank has stored into its shared mappings to their stand-ins. */
void rk_mappings_write_back(void);

#pragma GCC visibility pop
