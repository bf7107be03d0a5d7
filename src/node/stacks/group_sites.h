/* group_sites.h: reads a process's record of its groups, with the tracebacks of the operations
 * turned into places in the user's code. */
#pragma once

#include "node/runtimes/glue.h"
#include "node/runtimes/torch_groups.h"
#include "node/symbols/source_text.h"

/** Returns the RkSiteFrames of a traceback that has the Python @frames, outermost first. */
GArray *rk_group_site_rows(RkGlue *glue, GArray *frames);

/** As rk_torch_reader_read(). */
RkRankLedger *rk_read_groups_with_sites(RkTorchReader *reader, RkGlue *glue, RkSourceCache *sources,
                                        const RkSnapshot *snapshot, uint32_t rank, bool is_ending);
