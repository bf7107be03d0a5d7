#include "front_end/session/selection.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "front_end/session/app_states.h"
#include "front_end/session/set_syntax.h"

#include <string.h>

static void part_clear(gpointer part)
{
    rk_rank_set_free(((RkAppRanks *)part)->ranks);
    rk_schema_free(&rk_thread_choice_schema, ((RkAppRanks *)part)->threads);
}

RkSelection *rk_selection_new(void)
{
    RkSelection *selection = g_array_new(false, false, sizeof(RkAppRanks));
    g_array_set_clear_func(selection, part_clear);
    return selection;
}

void rk_selection_add_all(RkSelection *selection, const RkSelection *other)
{
    RK_FOREACH_VALUE (const RkAppRanks, part, other) {
        rk_selection_add_part(selection, part, part->ranks);
    }
}

RkSelection *rk_selection_copy(const RkSelection *selection)
{
    RkSelection *copy = rk_selection_new();
    rk_selection_add_all(copy, selection);
    return copy;
}

static void add_whole(RkSelection *selection, RkApp *app)
{
    g_autoptr(RkRankSet) ranks = rk_app_all_ranks(app);
    rk_selection_add(selection, app, ranks);
}

RkSelection *rk_selection_new_whole(const GPtrArray *apps)
{
    RkSelection *selection = rk_selection_new();
    RK_FOREACH (RkApp, app, apps) {
        add_whole(selection, app);
    }
    return selection;
}

static RkAppRanks *find_part(const RkSelection *selection, const RkApp *app)
{
    RK_FOREACH_VALUE (RkAppRanks, part, selection) {
        if (part->app == app) {
            return part;
        }
    }
    return NULL;
}

const RkRankSet *rk_selection_ranks(const RkSelection *selection, const RkApp *app)
{
    const RkAppRanks *part = find_part(selection, app);
    return part ? part->ranks : NULL;
}

void rk_selection_add(RkSelection *selection, RkApp *app, const RkRankSet *ranks)
{
    RkRankSet *known = (RkRankSet *)rk_selection_ranks(selection, app);
    if (known) {
        rk_rank_set_add_all(known, ranks);
    } else if (!rk_rank_set_is_empty(ranks)) {
        RkAppRanks part = {app, rk_rank_set_copy(ranks)};
        g_array_append_val(selection, part);
    }
}

void rk_selection_add_threads(RkSelection *selection, RkApp *app, const RkRankSet *ranks,
                              const char *threads)
{
    rk_selection_add(selection, app, ranks);
    RkAppRanks *own = find_part(selection, app);
    if (own && threads) {
        rk_thread_choice_add(&own->threads, ranks, threads);
    }
}

void rk_selection_add_part(RkSelection *selection, const RkAppRanks *part, const RkRankSet *ranks)
{
    rk_selection_add(selection, part->app, ranks);
    RkAppRanks *own = find_part(selection, part->app);
    if (own) {
        rk_thread_choice_add_all(&own->threads, part->threads, ranks);
    }
}

bool rk_selection_has_threads(const RkSelection *selection)
{
    RK_FOREACH_VALUE (const RkAppRanks, part, selection) {
        if (part->threads) {
            return true;
        }
    }
    return false;
}

RkSelection *rk_selection_without_threads(const RkSelection *selection)
{
    RkSelection *whole = rk_selection_new();
    RK_FOREACH_VALUE (const RkAppRanks, part, selection) {
        rk_selection_add(whole, part->app, part->ranks);
    }
    return whole;
}

bool rk_selection_check_whole(const RkSelection *selection, const char *command, GError **error)
{
    return !rk_selection_has_threads(selection) ||
           rk_fail(error, RK_ERROR_USAGE, "`%s` is for whole ranks; write the set without threads",
                   command);
}

RkSelection *rk_selection_in_state(const RkSelection *selection, RkRunStateMask states)
{
    RkSelection *some = rk_selection_new();
    RK_FOREACH_VALUE (const RkAppRanks, part, selection) {
        g_autoptr(RkRankSet) ranks = rk_app_ranks_in_state(part->app, states);
        rk_rank_set_keep(ranks, part->ranks);
        rk_selection_add_part(some, part, ranks);
    }
    return some;
}

RkSelection *rk_selection_subtract(const RkSelection *a, const RkSelection *b)
{
    RkSelection *rest = rk_selection_new();
    RK_FOREACH_VALUE (const RkAppRanks, part, a) {
        g_autoptr(RkRankSet) ranks = rk_rank_set_copy(part->ranks);
        const RkRankSet *others = rk_selection_ranks(b, part->app);
        if (others) {
            rk_rank_set_remove_all(ranks, others);
        }
        rk_selection_add_part(rest, part, ranks);
    }
    return rest;
}

RkSelection *rk_selection_intersect(const RkSelection *a, const RkSelection *b)
{
    g_autoptr(RkSelection) only_in_a = rk_selection_subtract(a, b);
    return rk_selection_subtract(a, only_in_a);
}

bool rk_selection_has_running(const RkSelection *selection)
{
    g_autoptr(RkSelection) running = rk_selection_in_state(selection, RK_IS_RUNNING);
    return running->len > 0;
}

static void add_answer(const RkSelection *ranks, RkAnswer answer, RkAnswers *answers)
{
    if (!ranks) {
        rk_answers_add(answers, &answer);
    }
    for (size_t i = 0; ranks && i < ranks->len; i++) {
        const RkAppRanks *part = &g_array_index(ranks, RkAppRanks, i);
        answer.ranks = part->ranks;
        answer.app = part->app->name;
        rk_answers_add(answers, &answer);
    }
}

void rk_selection_reply(const RkSelection *ranks, const RkSchema *schema, const void *body,
                        RkAnswers *answers)
{
    add_answer(ranks, (RkAnswer){.schema = schema, .body = (void *)body}, answers);
}

void rk_selection_refuse(const RkSelection *ranks, const RkSchema *schema, const void *body,
                         RkAnswers *answers)
{
    add_answer(ranks, (RkAnswer){.error = true, .schema = schema, .body = (void *)body}, answers);
}

RkApp *rk_apps_find(const GPtrArray *apps, const char *name)
{
    RK_FOREACH (RkApp, app, apps) {
        if (g_str_equal(app->name, name)) {
            return app;
        }
    }
    return NULL;
}

static bool add_ranks(RkSelection *selection, RkApp *app, const RkSetGroup *group, GError **error)
{
    g_autoptr(RkRankSet) ranks = g_str_equal(group->ranks, "*")
                                     ? rk_app_all_ranks(app)
                                     : rk_rank_set_parse(group->ranks, app->size, error);
    if (ranks) {
        rk_selection_add_threads(selection, app, ranks, group->threads);
    }
    return ranks != NULL;
}

static bool add_group(RkSelection *selection, const char *name, const RkSetGroup *group,
                      const GPtrArray *apps, GHashTable *sets, GError **error)
{
    RkApp *app = *name ? rk_apps_find(apps, name) : apps->len == 1 ? apps->pdata[0] : NULL;
    if (app) {
        return add_ranks(selection, app, group, error);
    }
    if (!*name) {
        return rk_fail(error, RK_ERROR_USAGE, "say whose ranks these are, as in $a{%s}",
                       group->ranks);
    }
    g_autoptr(RkSelection) whole = rk_selection_new_whole(apps);
    const RkSelection *set = g_str_equal(name, "all") ? whole : g_hash_table_lookup(sets, name);
    bool has_ranks = !g_str_equal(group->ranks, "*");
    if (!set || has_ranks) {
        return rk_fail(error, RK_ERROR_USAGE, "there is no %s $%s; `viewset` lists them",
                       has_ranks ? "application" : "set", name);
    }
    RK_FOREACH_VALUE (const RkAppRanks, part, set) {
        if (group->threads) {
            rk_selection_add_threads(selection, part->app, part->ranks, group->threads);
        } else {
            rk_selection_add_part(selection, part, part->ranks);
        }
    }
    return true;
}

static bool add_item(RkSelection *selection, const char *name, const char *ranks,
                     const GPtrArray *apps, GHashTable *sets, GError **error)
{
    g_autoptr(GArray) groups = rk_set_groups_parse(*ranks ? ranks : "*", error);
    for (size_t i = 0; groups && i < groups->len; i++) {
        if (!add_group(selection, name, &g_array_index(groups, RkSetGroup, i), apps, sets, error)) {
            return false;
        }
    }
    return groups != NULL;
}

RkSelection *rk_selection_parse(const char *text, const GPtrArray *apps, GHashTable *sets,
                                GError **error)
{
    g_autoptr(RkSelection) selection = rk_selection_new();
    g_autoptr(GRegex) item =
        g_regex_new("\\G\\s*(?:(?:\\$|(?=all\\b))(\\w+)(?:\\{(" RK_SET_CONTENTS
                    "+)\\})?|([\\d*][-\\d.:*]*(?:(?<=:)\"[^\"]*\")?))\\s*(?:,(?!$)|$)",
                    G_REGEX_RAW, 0, NULL);
    for (int at = 0; at == 0 || text[at];) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match_full(item, text, -1, at, 0, &match, NULL)) {
            g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                        "'%.60s' is not a set of ranks; write it like 0-3,8 or $a{1,3..5}", text);
            return NULL;
        }
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        guint count = g_strv_length(parts);
        if (!add_item(selection, parts[1], count > 2 ? parts[count - 1] : "", apps, sets, error)) {
            return NULL;
        }
        g_match_info_fetch_pos(match, 0, NULL, &at);
    }
    return g_steal_pointer(&selection);
}

// @name is the application's, or NULL.
static void append_group(GString *text, const char *name, const RkRankSet *ranks,
                         const char *threads, size_t max_chars)
{
    g_autofree char *group = rk_set_group_format(ranks, threads, max_chars);
    if (!rk_rank_set_is_empty(ranks)) {
        g_string_append_printf(text, "%s%s%s%s%s%s", text->len ? "," : "", name ? "$" : "",
                               name ? name : "", name ? "{" : "", group, name ? "}" : "");
    }
}

char *rk_selection_format(const RkSelection *selection, bool names_apps, size_t max_chars)
{
    GString *text = g_string_new(NULL);
    RK_FOREACH_VALUE (const RkAppRanks, part, selection) {
        const char *name = names_apps || part->threads ? part->app->name : NULL;
        const GPtrArray *groups = part->threads ? part->threads->groups : NULL;
        g_autoptr(RkRankSet) whole = rk_rank_set_copy(part->ranks);
        RK_FOREACH (const RkChosenThreads, group, groups) {
            append_group(text, name, group->ranks, group->threads, max_chars);
            rk_rank_set_remove_all(whole, group->ranks);
        }
        append_group(text, name, whole, NULL, max_chars);
    }
    return g_string_free(text, false);
}

GPtrArray *rk_selection_list_names(const GPtrArray *apps, GHashTable *sets)
{
    g_autoptr(GList) names = g_list_prepend(g_hash_table_get_keys(sets), "all");
    RK_FOREACH (const RkApp, app, apps) {
        names = g_list_prepend(names, (gpointer)app->name);
    }
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    for (const GList *name = names; name; name = name->next) {
        g_ptr_array_add(words, g_strconcat("$", name->data, NULL));
    }
    return words;
}
