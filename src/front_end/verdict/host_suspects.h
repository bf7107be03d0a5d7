/* host_suspects.h: when a node, and not the program, may be to blame. */
#pragma once

#include "common/model/report.h"

/** Returns the host that has all of @ranks, or NULL. */
const char *rk_hosts_find_common(const RkReport *report, const RkRankSet *ranks);

/** Returns the host that alone, of several, has all @culprits; or NULL. A single culprit has to run
 * somewhere, so its host is no suspect. */
const char *rk_hosts_find_suspect(const RkReport *report, const RkRankSet *culprits);

/** Returns the lost ranks whose loss would explain a failure of this @kind. */
RkRankSet *rk_hosts_find_losses_behind(const RkReport *report, RkVerdictKind kind,
                                       bool has_culprits);
