/* site_names.h: finds the user's frames in a call path that a rank has recorded. */
#pragma once

#include "common/model/rank_ledger.h"
#include "node/stacks/stack_builder.h"

typedef struct {
    RkStackBuilder builder;
    const RkLedgerSites *recorded;
    GHashTable *ids;  /* From the rank's number for a site to its id, or to 0. */
    GArray *rows;     /* RkSiteFrame */
    bool is_for_nccl; /* The paths lead into NCCL, and not into MPI. */
} RkSiteNamer;

/** Adds the site with the rank's own @number to the rows. Returns its id, or 0 if it has none. */
uint32_t rk_site_namer_name(RkSiteNamer *namer, uint32_t number);

/** As rk_nccl_record_read() for the process of @builder, with the sites named. */
RkRankLedger *rk_read_nccl_with_sites(const RkStackBuilder *builder);
