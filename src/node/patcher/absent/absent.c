/* absent.c: stands in for this folder without Zydis, and on processors other than x86-64. */
#include "node/patcher/outside_input.h"
#include "node/patcher/patcher.h"
#include "node/patcher/returns.h"

bool rk_patcher_is_built(void)
{
    return false;
}

void rk_outside_input_find(G_GNUC_UNUSED const RkBinary *binary,
                           uint64_t addresses[RK_N_INPUT_KINDS])
{
    for (size_t kind = 0; kind < RK_N_INPUT_KINDS; kind++) {
        addresses[kind] = 0;
    }
}

RkPatchPlan *rk_patch_plan_new(G_GNUC_UNUSED RkBinary *binary, G_GNUC_UNUSED uint64_t site,
                               G_GNUC_UNUSED const GArray *taken)
{
    return NULL;
}

RkPatchPlan *rk_patch_plan_new_at_entry(G_GNUC_UNUSED RkBinary *binary,
                                        G_GNUC_UNUSED RkCodeRange function)
{
    return NULL;
}

void rk_function_list_returns(G_GNUC_UNUSED pid_t pid, G_GNUC_UNUSED uint64_t entry,
                              G_GNUC_UNUSED GArray *returns)
{
}

// Without a plan, nothing calls the rest.

void rk_patch_plan_free(G_GNUC_UNUSED RkPatchPlan *plan)
{
    g_assert_not_reached();
}

bool rk_patch_plan_follows_call(G_GNUC_UNUSED const RkPatchPlan *plan)
{
    g_assert_not_reached();
}

void rk_patch_plan_list_ranges(G_GNUC_UNUSED const RkPatchPlan *plan, G_GNUC_UNUSED GArray *ranges)
{
    g_assert_not_reached();
}

GBytes *rk_patch_plan_assemble(G_GNUC_UNUSED const RkPatchPlan *plan,
                               G_GNUC_UNUSED const RkFilter *filter, G_GNUC_UNUSED uint64_t bias,
                               G_GNUC_UNUSED uint64_t start, G_GNUC_UNUSED RkPatch *patch)
{
    g_assert_not_reached();
}

GBytes *rk_patch_plan_divert(G_GNUC_UNUSED const RkPatchPlan *plan,
                             G_GNUC_UNUSED RkDiversion diversion, G_GNUC_UNUSED uint64_t bias,
                             G_GNUC_UNUSED uint64_t start, G_GNUC_UNUSED RkPatch *patch)
{
    g_assert_not_reached();
}
