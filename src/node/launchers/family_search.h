/* family_search.h: finds the families of family.h among the processes of a host. */
#pragma once

#include "node/launchers/process_tree.h"

/** Sets `spawned` in each of @processes that is a rank by its own state, and not by variables. */
void rk_families_mark(const GPtrArray *processes);
