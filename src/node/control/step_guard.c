#include "node/control/step_guard.h"

#include "common/base/scoped.h"
#include "node/backend/inferior.h"
#include "node/backend/inspect_ops.h"
#include "node/control/filter_block.h"
#include "node/control/filters.h"
#include "node/control/patch_set.h"
#include "node/target/maps.h"

#define ANY_FRAME UINT64_MAX

// The stack pointer in the caller of the frame where an until is to end, or ANY_FRAME.
static const RkInferiorPart goal_frame = {sizeof(uint64_t)};

static bool may_pass_hits(const RkInferior *inferior)
{
    RK_FOREACH_VALUE (const RkRankBreakpoint, breakpoint, rk_rank_breakpoints(inferior)) {
        if (rk_filter_could_serve(inferior, breakpoint)) {
            return true;
        }
    }
    return false;
}

void rk_step_guard_expect_anything(RkInferior *inferior)
{
    rk_filter_block_set_guard(inferior, 0, UINT64_MAX);
}

void rk_step_guard_begin(const RkResumeOrder *order, bool enters_calls)
{
    RkInferior *inferior = order->inferior;
    RkResumeVerb verb = order->verb;
    rk_patch_set_exclude(inferior, NULL);
    if (!enters_calls && !rk_resume_verb_is_step(verb)) {
        rk_filter_block_set_guard(inferior, 0, 0);
        return;
    }
    // These run to their end, or until the frame returns. The others step through it.
    bool has_goal = order->target && (verb == RK_RESUME_UNTIL || verb == RK_RESUME_ADVANCE);
    if (!may_pass_hits(inferior)) {
        rk_step_guard_expect_anything(inferior);
        return;
    }
    // This is 0 for the caller of main().
    uint64_t sp = inferior->backend->inspect->read_stack_pointer(
        inferior, order->level + (has_goal || verb == RK_RESUME_FINISH));
    if (has_goal) {
        GArray *goals = inferior->backend->run->find_goals(order);
        enters_calls |= goals->len == 0;
        rk_patch_set_exclude(inferior, goals);
        *(uint64_t *)rk_inferior_part(inferior, &goal_frame) =
            verb == RK_RESUME_UNTIL ? sp : ANY_FRAME;
    }
    sp = sp ? sp : inferior->backend->inspect->read_stack_pointer(inferior, order->level);
    g_autoptr(RkMaps) maps = sp ? rk_maps_read(inferior->pid) : NULL;
    const RkMapping *stack = maps ? rk_maps_find(maps, sp) : NULL;
    if (!stack) {
        rk_step_guard_expect_anything(inferior);
        return;
    }
    // A frame's CFA is above its stack pointer, and that of a function that it calls is not. The
    // stack may grow down to the mapping before it.
    uint64_t bottom = stack > (RkMapping *)maps->mappings->data ? stack[-1].end : 0;
    rk_filter_block_set_guard(inferior, enters_calls ? bottom : sp + 1, stack->end);
}

bool rk_step_guard_has_arrived(RkInferior *inferior, uint64_t address)
{
    uint64_t sp = *(uint64_t *)rk_inferior_part(inferior, &goal_frame);
    return rk_patch_set_excludes(inferior, address) &&
           (sp == ANY_FRAME || inferior->backend->inspect->read_stack_pointer(inferior, 1) == sp);
}
