/* sites.h: the places of calls, and the mistakes that are made there. */
#pragma once

#include "rank/mpi_check/call.h"

enum {
    RK_N_SITES = 1 << 16,
};

/** Call it once, before the first site. */
void rk_sites_open(void);

/** Returns the call's site, which is then in the trace. It overwrites the trace's draft. */
uint32_t rk_site_of(RkMpiCall *call);

typedef struct {
    const char *path;
    uintptr_t bias, segment_end;
} RkModulePlace;

/** Finds the program or library that is loaded at @address. */
bool rk_module_find(uintptr_t address, RkModulePlace *place);

/** Logs @mistake, at the call's site unless it has one. @parameter may be NULL. */
void rk_report(RkMpiCall *call, const RkParameter *parameter, RkTraceMistake mistake);

/** The same for an argument that MPI should refuse. Only the call's first counts. Returns false. */
bool rk_refuse(RkMpiCall *call, int position, RkTraceMistake mistake);

/** The same for one that counts only if the call never returns. */
void rk_report_provisionally(RkMpiCall *call, RkTraceMistake mistake);
