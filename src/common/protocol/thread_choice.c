#include "common/protocol/thread_choice.h"

#include "common/base/thread_set.h"

const RkSchema rk_chosen_threads_schema =
    RK_SCHEMA(ChosenThreads, RK_FIELD(RkChosenThreads, ranks, RANKS, true),
              RK_FIELD(RkChosenThreads, threads, STRING, true));

const RkSchema rk_thread_choice_schema = RK_SCHEMA(
    ThreadChoice, RK_FIELD(RkThreadChoice, groups, LIST, .schema = &rk_chosen_threads_schema));

const RkEnum rk_thread_use_enum = RK_ENUM(ThreadUse, "", "each", "selected", "selected-if-any");

// None of @ranks is in @choice yet.
static void add_group(RkThreadChoice *choice, const RkRankSet *ranks, const char *threads)
{
    if (rk_rank_set_is_empty(ranks)) {
        return;
    }
    g_autofree char *usual = rk_thread_set_normalise(threads, NULL);
    RK_FOREACH (RkChosenThreads, group, choice->groups) {
        if (g_str_equal(group->threads, usual)) {
            rk_rank_set_add_all(group->ranks, ranks);
            return;
        }
    }
    *(RkChosenThreads *)rk_schema_list_add(&rk_chosen_threads_schema, &choice->groups) =
        (RkChosenThreads){rk_rank_set_copy(ranks), g_steal_pointer(&usual)};
}

void rk_thread_choice_add(RkThreadChoice **choice, const RkRankSet *ranks, const char *threads)
{
    if (rk_rank_set_is_empty(ranks)) {
        return;
    }
    RkThreadChoice *joined = g_new0(RkThreadChoice, 1);
    g_autoptr(RkRankSet) fresh = rk_rank_set_copy(ranks);
    const GPtrArray *groups = *choice ? (*choice)->groups : NULL;
    RK_FOREACH (RkChosenThreads, group, groups) {
        g_autoptr(RkRankSet) shared = rk_rank_set_copy(group->ranks);
        g_autofree char *both = g_strconcat(group->threads, ",", threads, NULL);
        rk_rank_set_keep(shared, ranks);
        rk_rank_set_remove_all(group->ranks, shared);
        rk_rank_set_remove_all(fresh, shared);
        add_group(joined, group->ranks, group->threads);
        add_group(joined, shared, both);
    }
    add_group(joined, fresh, threads);
    rk_schema_free(&rk_thread_choice_schema, *choice);
    *choice = joined;
}

void rk_thread_choice_add_all(RkThreadChoice **choice, const RkThreadChoice *other,
                              const RkRankSet *ranks)
{
    const GPtrArray *groups = other ? other->groups : NULL;
    RK_FOREACH (const RkChosenThreads, group, groups) {
        g_autoptr(RkRankSet) some = rk_rank_set_copy(group->ranks);
        rk_rank_set_keep(some, ranks);
        rk_thread_choice_add(choice, some, group->threads);
    }
}

const char *rk_thread_choice_find(const RkThreadChoice *choice, uint32_t rank)
{
    const GPtrArray *groups = choice ? choice->groups : NULL;
    RK_FOREACH (const RkChosenThreads, group, groups) {
        if (rk_rank_set_contains(group->ranks, rank)) {
            return group->threads;
        }
    }
    return NULL;
}
