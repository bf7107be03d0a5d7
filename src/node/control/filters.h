/* filters.h: compiles the breakpoints at one address of a process, and plans their patch. */
#pragma once

#include "node/control/rank_breakpoints.h"
#include "node/control/trace_log.h"
#include "node/patcher/patcher.h"

typedef struct {
    RkInferior *inferior;
    uint64_t address;
    int thread;                /* That has stopped there, or 0. */
    const char *function_name; /* Of that thread's frame. */
    const GArray *taken;       /* RkCodeRanges that other patches have, in the process. */

    /* The results. */
    RkSite site;
    GArray *actions;   /* RkFilterAction, one for each breakpoint. */
    GArray *formats;   /* RkTraceFormat, likewise. */
    GArray *paths;     /* RkHitPath, likewise. */
    RkPatchPlan *plan; /* NULL if every hit must trap. */
} RkFilterDraft;

/** Tests whether some hits of @breakpoint do not stop its rank, so that a filter could pass them.
 */
bool rk_filter_could_serve(const RkInferior *inferior, const RkRankBreakpoint *breakpoint);

/** Fills in the results of @draft for the breakpoints with these uint32_t @numbers. */
void rk_filter_draft_make(RkFilterDraft *draft, const GArray *numbers);

/** Tests whether @breakpoint has an address but @address that has all its condition's names. */
bool rk_filter_has_names_elsewhere(RkInferior *inferior, const RkRankBreakpoint *breakpoint,
                                   uint64_t address);

/** Gives the plan up, for @reason. */
void rk_filter_draft_abandon(RkFilterDraft *draft, RkTrapReason reason);

void rk_filter_draft_clear(RkFilterDraft *draft);

/** Returns the addresses that the breakpoint has in @inferior, as uint64_t. */
GArray *rk_filter_list_sites(const RkInferior *inferior, const RkRankBreakpoint *breakpoint);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkFilterDraft, rk_filter_draft_clear)
