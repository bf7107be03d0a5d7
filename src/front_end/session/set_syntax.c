#include "front_end/session/set_syntax.h"

#include "common/base/thread_set.h"

#define STRIDED "\\s*\\d+\\s*-\\s*\\d+\\s*:\\s*\\d+\\s*(?=[,:]|$)"
#define RANKS "(?>" STRIDED "|[^:,]*)"

// The threads end where the next item has a colon, since that item is ranks again.
#define THREADS "(?:\"[^\"]*\"|[^\",]|,(?![^\",]*:))*"

static void group_clear(gpointer group)
{
    g_free(((RkSetGroup *)group)->ranks);
    g_free(((RkSetGroup *)group)->threads);
}

GArray *rk_set_groups_parse(const char *text, GError **error)
{
    g_autoptr(GRegex) regex =
        g_regex_new("\\G(" RANKS "(?:," RANKS ")*)(?::(" THREADS "(?=,|$)|.*),?)?",
                    G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GArray) groups = g_array_new(false, false, sizeof(RkSetGroup));
    g_array_set_clear_func(groups, group_clear);
    for (int at = 0; text[at];) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match_full(regex, text, -1, at, 0, &match, error)) {
            return NULL; // It matches any text, unless that is too long for it.
        }
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        RkSetGroup group = {g_strdup(*g_strstrip(parts[1]) ? parts[1] : "*"),
                            parts[2] ? rk_thread_set_normalise(parts[2], error) : NULL};
        g_array_append_val(groups, group);
        if (parts[2] && !group.threads) {
            return NULL;
        }
        g_match_info_fetch_pos(match, 0, NULL, &at);
    }
    return g_steal_pointer(&groups);
}

char *rk_set_group_format(const RkRankSet *ranks, const char *threads, size_t max_chars)
{
    g_autofree char *text = rk_rank_set_format_short(ranks, max_chars);
    if (!threads) {
        return g_steal_pointer(&text);
    }
    // After a dash, one thread's number would be read as a stride.
    g_autoptr(GRegex) dash = g_regex_new("-(?!\\d+:)", G_REGEX_RAW, 0, NULL);
    g_autofree char *dotted = g_regex_replace_literal(dash, text, -1, 0, "..", 0, NULL);
    return g_strconcat(dotted, ":", threads, NULL);
}
