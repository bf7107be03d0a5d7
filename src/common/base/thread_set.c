#include "common/base/thread_set.h"

#include "common/base/error.h"
#include "common/base/scoped.h"

#include <string.h>

void rk_thread_set_free(RkThreadSet *set)
{
    rk_rank_set_free(set->numbers);
    g_ptr_array_unref(set->names);
    g_free(set);
}

static bool add_name(RkThreadSet *set, const char *pattern, GError **error)
{
    RK_FOREACH (const GRegex, known, set->names) {
        if (g_str_equal(g_regex_get_pattern(known), pattern)) {
            return true;
        }
    }
    GRegex *regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    if (!regex) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "\"%.60s\" is no regular expression; write a thread's name like \"^work.*\"",
                       pattern);
    }
    g_ptr_array_add(set->names, regex);
    return true;
}

static bool add_item(RkThreadSet *set, char *item, GError **error)
{
    if (*item == '*') {
        set->has_all = true;
        return true;
    }
    if (*item == '"') {
        item[strlen(item) - 1] = '\0';
        return add_name(set, item + 1, error);
    }
    g_autoptr(RkRankSet) numbers = rk_rank_set_parse(item, RK_MAX_RANKS, NULL);
    if (!numbers || rk_rank_set_contains(numbers, 0)) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "there is no thread %.60s: threads count from 1, as in `info threads`",
                       item);
    }
    rk_rank_set_add_all(set->numbers, numbers);
    return true;
}

RkThreadSet *rk_thread_set_parse(const char *text, GError **error)
{
    g_autoptr(RkThreadSet) set = g_new0(RkThreadSet, 1);
    set->numbers = rk_rank_set_new();
    set->names = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    g_autoptr(GRegex) regex =
        g_regex_new("\\G\\s*(" RK_THREAD_ITEM ")\\s*(?:,(?!$)|$)", G_REGEX_RAW, 0, NULL);
    for (int at = 0; at == 0 || text[at];) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match_full(regex, text, -1, at, 0, &match, NULL)) {
            g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                        "'%.60s' is not a set of threads; write it like 2, 1,4..7, * or \"NAME\"",
                        text);
            return NULL;
        }
        g_autofree char *item = g_match_info_fetch(match, 1);
        if (!add_item(set, item, error)) {
            return NULL;
        }
        g_match_info_fetch_pos(match, 0, NULL, &at);
    }
    return g_steal_pointer(&set);
}

char *rk_thread_set_format(const RkRankSet *numbers)
{
    GString *text = g_string_new(NULL);
    for (uint32_t first = rk_rank_set_next(numbers, 0), last; first != RK_NO_RANK;
         first = rk_rank_set_next(numbers, last + 1)) {
        for (last = first; rk_rank_set_contains(numbers, last + 1); last++) {
        }
        g_string_append_printf(text, text->len ? ",%u" : "%u", first);
        if (last > first) {
            g_string_append_printf(text, "..%u", last);
        }
    }
    return g_string_free(text, false);
}

char *rk_thread_set_normalise(const char *text, GError **error)
{
    g_autoptr(RkThreadSet) set = rk_thread_set_parse(text, error);
    if (!set || set->has_all) {
        return set ? g_strdup("*") : NULL;
    }
    g_autofree char *numbers = rk_thread_set_format(set->numbers);
    GString *usual = g_string_new(numbers);
    RK_FOREACH (const GRegex, name, set->names) {
        g_string_append_printf(usual, "%s\"%s\"", usual->len ? "," : "", g_regex_get_pattern(name));
    }
    return g_string_free(usual, false);
}

bool rk_thread_set_has_name(const RkThreadSet *set, const char *name)
{
    RK_FOREACH (const GRegex, regex, set->names) {
        if (name && g_regex_match(regex, name, 0, NULL)) {
            return true;
        }
    }
    return false;
}
