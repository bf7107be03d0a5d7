/* dump_sites.h: turns the tracebacks in dumps into places in the user's code. */
#pragma once

#include "front_end/dumps/datum.h"

typedef struct RkDumpSites RkDumpSites;

RkDumpSites *rk_dump_sites_new(void);
void rk_dump_sites_free(RkDumpSites *sites);

/** Begins a dump, whose sites go into @table, an array of RkSiteFrame. */
void rk_dump_sites_begin(RkDumpSites *sites, GArray *table);

/** Returns the id of the site with the traceback @frames, or 0. Its lines are quoted from scripts
 * that have not changed since @made_us. */
uint32_t rk_dump_sites_add(RkDumpSites *sites, RkDatum frames, int64_t made_us);
