/* lockstep.c: what a comparison keeps from run to run. lockstep_run.c runs it. */
#include "front_end/session/lockstep.h"

#include "common/base/scoped.h"
#include "front_end/session/lockstep_groups.h"

enum {
    TEXT_CHUNK_BYTES = 256,
};

RkLockstep *rk_lockstep_new(void)
{
    RkLockstep lockstep = {
        .assertions = g_array_new(false, true, sizeof(RkAssertion)),
        .texts = g_string_chunk_new(TEXT_CHUNK_BYTES),
        .omitted = rk_omitted_new(),
        .notes = rk_notes_new(),
        .groups = g_ptr_array_new_with_free_func((GDestroyNotify)rk_lockstep_group_free)};
    return g_memdup2(&lockstep, sizeof lockstep);
}

void rk_lockstep_free(RkLockstep *lockstep)
{
    g_array_unref(lockstep->assertions);
    g_string_chunk_free(lockstep->texts);
    rk_difference_clear(&lockstep->difference);
    g_ptr_array_unref(lockstep->omitted);
    g_ptr_array_unref(lockstep->notes);
    g_ptr_array_unref(lockstep->groups);
    g_free(lockstep->jobs[0]);
    g_free(lockstep->jobs[1]);
    g_free(lockstep);
}

void rk_lockstep_add_assertion(RkLockstep *lockstep, RkAssertion assertion)
{
    for (size_t side = 0; side < 2; side++) {
        assertion.at[side] = g_string_chunk_insert(lockstep->texts, assertion.at[side]);
        assertion.expression[side] =
            g_string_chunk_insert(lockstep->texts, assertion.expression[side]);
    }
    g_array_append_val(lockstep->assertions, assertion);
}

static void form_groups(RkLockstep *lockstep)
{
    RkApp *const *apps = lockstep->apps;
    bool has_layout = false;
    RK_FOREACH_VALUE (RkAssertion, assertion, lockstep->assertions) {
        has_layout |= assertion->layout[0].n_axes || assertion->layout[1].n_axes;
        assertion->n_visits = assertion->n_failed = assertion->n_incomplete = 0;
    }
    uint32_t count = has_layout ? 1 : MIN(apps[0]->size, apps[1]->size);
    g_ptr_array_set_size(lockstep->groups, 0);
    for (uint32_t rank = 0; rank < count; rank++) {
        g_ptr_array_add(lockstep->groups,
                        rk_lockstep_group_new(apps, rank, has_layout, lockstep->assertions->len));
    }
    g_ptr_array_unref(lockstep->omitted);
    lockstep->omitted = rk_omitted_new();
    const RkApp *larger = apps[apps[1]->size > apps[0]->size];
    if (!has_layout && larger->size > count) {
        g_autoptr(RkRankSet) extra = rk_rank_set_new();
        rk_rank_set_add_range(extra, count, larger->size - 1);
        rk_omitted_add(lockstep->omitted, extra,
                       (RkComparisonNote){RK_NOTE_EXTRA_RANKS, larger->name});
    }
}

void rk_lockstep_prepare(RkLockstep *lockstep)
{
    bool are_new = false;
    for (size_t side = 0; side < 2; side++) {
        g_autofree char *before = lockstep->jobs[side];
        lockstep->jobs[side] = g_strdup(lockstep->apps[side]->watch->address);
        are_new |= g_strcmp0(before, lockstep->jobs[side]) != 0;
    }
    if (are_new) {
        form_groups(lockstep);
    }
    RK_FOREACH (RkLockstepGroup, group, lockstep->groups) {
        group->is_done = false;
    }
    rk_difference_clear(&lockstep->difference);
}

void rk_lockstep_note_unknown_ends(RkLockstep *lockstep, const RkApp *app)
{
    g_autoptr(RkRankSet) ranks = rk_app_find_unknown_ends(app);
    if (rk_rank_set_is_empty(ranks)) {
        return;
    }
    if (app->plan.argv && !app->launcher && rk_app_exit_status(app) == 0) {
        g_autofree char *who = rk_rank_set_describe(ranks);
        rk_notes_add_note(lockstep->notes,
                          (RkComparisonNote){RK_NOTE_UNREPORTED_STATUS, app->name, who});
    } else {
        rk_omitted_add(lockstep->omitted, ranks,
                       (RkComparisonNote){RK_NOTE_UNKNOWN_END, app->name});
    }
}

char *rk_lockstep_describe(const RkLockstep *lockstep)
{
    const RkDifference *difference = &lockstep->difference;
    g_autofree char *summary =
        rk_comparison_summarise_runs(difference, lockstep->assertions, lockstep->omitted->len > 0);
    bool has_doubt = difference->kind && lockstep->is_doubtful;
    return g_strconcat(summary, has_doubt ? rk_difference_describe_doubt(difference) : NULL, NULL);
}
