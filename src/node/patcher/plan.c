#include "node/patcher/plan.h"

#include "common/base/scoped.h"

bool rk_patcher_is_built(void)
{
    return true;
}

static RkCodeRange range_of(const RkRun *run)
{
    const RkInstruction *last = &run->first[run->count - 1];
    return (RkCodeRange){run->first->address, last->address + last->size};
}

static bool overlap(RkCodeRange a, RkCodeRange b)
{
    return a.start < b.end && b.start < a.end;
}

typedef struct {
    const RkInstruction *begin, *end;
    const GArray *taken;
    bool moves_calls; // Other than the site's own. The return from a copied call is mispredicted.
    const RkInstruction *site;
} Search;

// Returns a run from @first that has at least @size bytes, or an empty one.
static RkRun find_run(const Search *search, const RkInstruction *first, size_t size)
{
    RkRun run = {first, 0, size};
    bool is_live = true;
    for (uint64_t address = first->address; address < first->address + size; run.count++) {
        const RkInstruction *next = first + run.count;
        if (next == search->end || next->address != address || (run.count > 0 && next->is_target) ||
            (is_live && next->move == RK_MOVE_NEVER) ||
            (next->is_call && next != search->site && !search->moves_calls)) {
            return (RkRun){0};
        }
        is_live &= !next->ends_flow;
        address += next->size;
    }
    RK_FOREACH_VALUE (const RkCodeRange, range, search->taken) {
        if (overlap(*range, range_of(&run))) {
            return (RkRun){0};
        }
    }
    return run;
}

// The nearest instructions are the likeliest to run only as often as the site.
static RkRun find_relay(const Search *search, const RkRun *at_site)
{
    for (ptrdiff_t step = 1; step <= 2 * INT8_MAX; step++) {
        ptrdiff_t index = search->site - search->begin + (step % 2 ? -(step + 1) : step) / 2;
        if (index < 0 || index >= search->end - search->begin) {
            continue;
        }
        const RkInstruction *first = search->begin + index;
        int64_t distance =
            (int64_t)(first->address + RK_JUMP_BYTES - search->site->address - RK_SHORT_JUMP_BYTES);
        RkRun run = distance == (int8_t)distance
                        ? find_run(search, first, (size_t)2 * RK_JUMP_BYTES)
                        : (RkRun){0};
        if (run.count > 0 && !overlap(range_of(&run), range_of(at_site))) {
            return run;
        }
    }
    return (RkRun){0};
}

static bool find_room(const Search *search, RkPatchPlan *plan)
{
    plan->at_site = find_run(search, search->site, RK_JUMP_BYTES);
    if (plan->at_site.count > 0) {
        return true;
    }
    plan->at_site = find_run(search, search->site, RK_SHORT_JUMP_BYTES);
    plan->at_relay = plan->at_site.count > 0 ? find_relay(search, &plan->at_site) : (RkRun){0};
    return plan->at_relay.count > 0;
}

// Takes the @instructions, which may be NULL.
static RkPatchPlan *plan_among(GArray *instructions, uint64_t site, const GArray *taken)
{
    RkPatchPlan plan = {instructions};
    if (!plan.instructions) {
        return NULL;
    }
    const RkInstruction *begin = (RkInstruction *)plan.instructions->data;
    Search search = {begin, begin + plan.instructions->len, taken, false,
                     rk_function_code_find(plan.instructions, site)};
    for (int attempt = 0; search.site && attempt < 2; attempt++, search.moves_calls = true) {
        if (find_room(&search, &plan)) {
            return g_memdup2(&plan, sizeof plan);
        }
    }
    g_array_unref(plan.instructions);
    return NULL;
}

RkPatchPlan *rk_patch_plan_new(RkBinary *binary, uint64_t site, const GArray *taken)
{
    return plan_among(rk_function_code_decode(binary, site), site, taken);
}

RkPatchPlan *rk_patch_plan_new_at_entry(RkBinary *binary, RkCodeRange function)
{
    g_autoptr(GArray) taken = g_array_new(false, false, sizeof(RkCodeRange));
    return plan_among(rk_function_code_decode_range(binary, function.start, function.end),
                      function.start, taken);
}

void rk_patch_plan_free(RkPatchPlan *plan)
{
    g_array_unref(plan->instructions);
    g_free(plan);
}

bool rk_patch_plan_follows_call(const RkPatchPlan *plan)
{
    const RkInstruction *site = plan->at_site.first;
    return site > (RkInstruction *)plan->instructions->data && site[-1].is_call;
}

void rk_patch_plan_list_ranges(const RkPatchPlan *plan, GArray *ranges)
{
    const RkRun *runs[] = {&plan->at_site, &plan->at_relay};
    for (size_t i = 0; i < G_N_ELEMENTS(runs) && runs[i]->count > 0; i++) {
        RkCodeRange range = range_of(runs[i]);
        g_array_append_val(ranges, range);
    }
}
