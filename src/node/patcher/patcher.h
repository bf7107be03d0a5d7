/* patcher.h: makes the patches of recovery/patch_layout.h for x86-64. It changes no process. */
#pragma once

#include "node/conditions/formula.h"
#include "node/doctor/binary.h"
#include "node/recovery/patch_layout.h"

/** Tests whether this build can make patches. If not, it has no Zydis or is for another processor.
 */
bool rk_patcher_is_built(void);

/** What a filter does for one of the breakpoints at its site. */
typedef struct {
    const RkFormula *condition;
    /* A tracepoint has a tag for its records in the ring, and never stops the thread. */
    uint64_t tag;
    const RkFormula *values[RK_MAX_TRACED_VALUES];
    size_t n_values;
    /* Otherwise a hit is passed while this element of to_ignore is above 0. Only one action may
     * have one. */
    bool ignores;
    uint32_t ignore_index;
} RkFilterAction;

typedef struct {
    GArray *actions; /* RkFilterAction */
    const RkFormula *cfa;
    uint64_t block; /* The address of the RkFilterBlock in the process. */
    uint32_t index; /* Among its counts of passes. */
} RkFilter;

/** Addresses as the binary has them. */
typedef struct {
    uint64_t start, end;
} RkCodeRange;

/** Which instructions make way for a jump. */
typedef struct RkPatchPlan RkPatchPlan;

/**
 * Plans a patch at the address @site of @binary that touches none of the RkCodeRanges in @taken.
 * Returns NULL if there is no room.
 */
RkPatchPlan *rk_patch_plan_new(RkBinary *binary, uint64_t site, const GArray *taken);

/** The same for the first instruction of @function, which needs no debug information. */
RkPatchPlan *rk_patch_plan_new_at_entry(RkBinary *binary, RkCodeRange function);
void rk_patch_plan_free(RkPatchPlan *plan);

/** Tests whether a call returns to the site. */
bool rk_patch_plan_follows_call(const RkPatchPlan *plan);

/** Appends the RkCodeRanges of the instructions that it moves. */
void rk_patch_plan_list_ranges(const RkPatchPlan *plan, GArray *ranges);

/**
 * Returns a trampoline for the address @start of a process that has loaded the binary with @bias,
 * and fills in @patch. Returns NULL if @filter is too long, or @start too far away.
 */
GBytes *rk_patch_plan_assemble(const RkPatchPlan *plan, const RkFilter *filter, uint64_t bias,
                               uint64_t start, RkPatch *patch);

/** Where a function's calls go instead. */
typedef struct {
    uint64_t handler;
    uint64_t argument; /* The handler finds it in rax, and all else as the function would have. */
} RkDiversion;

/**
 * Like rk_patch_plan_assemble(), for a plan at a function's entry. The function itself can then be
 * called at the copy of its first instruction.
 */
GBytes *rk_patch_plan_divert(const RkPatchPlan *plan, RkDiversion diversion, uint64_t bias,
                             uint64_t start, RkPatch *patch);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkPatchPlan, rk_patch_plan_free)
