#include "front_end/compare/layout.h"

#include "common/base/error.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <string.h>

#define COUNT "([1-9]\\d{0,11}|\\*)"

bool rk_layout_parse(const char *text, RkLayout *layout, GError **error)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^\\s*(?:(block|cyclic)|" COUNT "(?:([/%])" COUNT "(?:%([1-9]\\d{0,11}))?)?)"
                    "(?:\\s*\\+\\s*(\\d{1,6}))?\\s*(?:order\\((\\d)\\))?\\s*()$",
                    G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) items = g_strsplit(*text ? text : " ", ",", -1);
    *layout = (RkLayout){0};
    for (char **item = items; *item; item++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (layout->n_axes == RK_MAX_DIMENSIONS || !g_regex_match(regex, *item, 0, &match)) {
            return rk_fail(
                error, RK_ERROR_USAGE,
                "'%s' is no layout. Write for each dimension N (whole), N/RANKS (blocks), "
                "N%%RANKS (cyclic) or N/RANKS%%BLOCK, and +G for ghost cells: 100/4+1,12",
                text);
        }
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        bool is_cyclic = g_str_equal(parts[1], "cyclic") || *parts[3] == '%';
        layout->axes[layout->n_axes++] = (RkLayoutAxis){
            g_ascii_strtoll(parts[2], NULL, 10),
            *parts[1] || *parts[3] ? g_ascii_strtoll(parts[4], NULL, 10) : 1,
            *parts[5] ? g_ascii_strtoll(parts[5], NULL, 10) : is_cyclic,
            g_ascii_strtoll(parts[6], NULL, 10), g_ascii_strtoll(parts[7], NULL, 10)};
    }
    return true;
}

static void append_count(GString *text, const char *before, int64_t count)
{
    g_string_append_printf(text, count ? "%s%" PRId64 : "%s*", before, count);
}

char *rk_layout_format(const RkLayout *layout)
{
    GString *text = g_string_new(NULL);
    for (const RkLayoutAxis *axis = layout->axes; axis < layout->axes + layout->n_axes; axis++) {
        g_string_append(text, text->len ? "," : "");
        if (axis->length == 0 && axis->n_ranks == 0 && axis->block <= 1) {
            g_string_append(text, axis->block ? "cyclic" : "block");
        } else {
            append_count(text, "", axis->length);
            if (axis->n_ranks != 1 || axis->block) {
                append_count(text, axis->block == 1 ? "%" : "/", axis->n_ranks);
            }
        }
        if (axis->block > 1) {
            append_count(text, "%", axis->block);
        }
        if (axis->ghosts) {
            append_count(text, "+", axis->ghosts);
        }
        if (axis->order) {
            g_string_append_printf(text, " order(%" PRId64 ")", axis->order);
        }
    }
    return g_string_free(text, false);
}

static char **split_clause(const char *clause)
{
    return g_regex_split_simple("\\s*,\\s*", clause ? clause : "", 0, 0);
}

// Writes the long form as the short one.
bool rk_layout_parse_clauses(char *const clauses[RK_N_CLAUSES], RkLayout *layout, GError **error)
{
    g_auto(GStrv) lengths = split_clause(clauses[RK_CLAUSE_DIMENSION]),
                  ways = split_clause(clauses[RK_CLAUSE_DISTRIBUTE]),
                  ranks = split_clause(clauses[RK_CLAUSE_PROC_GRID]),
                  order = split_clause(clauses[RK_CLAUSE_DIM_ORDER]);
    guint count = g_strv_length(lengths);
    if (count == 0 || g_strv_length(ways) != count || (*ranks && g_strv_length(ranks) != count)) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "`dimension`, `distribute` and `proc_grid` need as many entries");
    }
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        if (!rk_text_matches(ways[i], "block cyclic") && !g_str_equal(ways[i], "*")) {
            return rk_fail(error, RK_ERROR_USAGE, "`distribute` takes block, cyclic or *, not '%s'",
                           ways[i]);
        }
        g_string_append_printf(text, "%s%s", i ? "," : "", lengths[i]);
        if (*ways[i] != '*') {
            g_string_append_printf(text, "%c%s", *ways[i] == 'b' ? '/' : '%',
                                   *ranks ? ranks[i] : "*");
        }
        for (guint nth = 0; order[nth]; nth++) {
            g_string_append_printf(
                text, g_ascii_strtoull(order[nth], NULL, 10) == i + 1 ? " order(%u)" : "", nth + 1);
        }
    }
    return rk_layout_parse(text->str, layout, error);
}

RkLayout rk_layout_adapt(RkLayout layout, size_t n_ranks)
{
    size_t n_distributed = 0;
    for (size_t i = 0; i < layout.n_axes; i++) {
        n_distributed += layout.axes[i].n_ranks != 1;
    }
    for (size_t i = 0; i < layout.n_axes; i++) {
        int64_t *own = &layout.axes[i].n_ranks;
        *own = n_ranks == 1 ? 1 : *own != 1 && n_distributed == 1 ? 0 : *own;
    }
    return layout;
}
