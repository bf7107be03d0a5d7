#include "front_end/render/text_locals.h"

#include "common/base/scoped.h"
#include "front_end/render/merged_locals.h"
#include "front_end/render/screen.h"

#include <string.h>

enum {
    MAX_VALUES = 3,
    MAX_RANKS_CHARS = 24,
    LINE_COLUMNS = 72,
};

GArray *rk_locals_add(GArray *sources, const RkFrame *frame, const RkRankSet *ranks)
{
    sources = sources ? sources : g_array_new(false, false, sizeof(RkLocalsSource));
    return g_array_append_vals(sources, &(RkLocalsSource){frame->locals, frame->checksums, ranks},
                               1);
}

// Each is a value of the job's, which a tab and a checksum may follow.
static bool are_shown_alike(const char *a, const char *b)
{
    return strncmp(a, b, strcspn(a, "\t") + 1) == 0;
}

// Returns "name=value" for one of a variable's @values. Its checksum is shown only if another is
// shown alike.
static char *format_pair(const RkValueRanks *value, const GPtrArray *values)
{
    int length = (int)strcspn(value->text, "\t");
    const char *checksum = value->text[length] ? value->text + length + 1 : NULL;
    GString *pair = g_string_append_c(g_string_new(value->name), '=');
    g_string_append_len(pair, value->text, length);
    const GPtrArray *rivals = checksum ? values : NULL;
    RK_FOREACH (const RkValueRanks, other, rivals) {
        if (other != value && are_shown_alike(other->text, value->text)) {
            g_string_append_printf(pair, " (checksum %.*s)", (int)strcspn(checksum, "?"), checksum);
            break;
        }
    }
    if (checksum && strchr(checksum, '?') && rk_rank_set_count(value->ranks) > 1) {
        g_string_append(pair, " (may differ)");
    }
    return g_string_free(pair, false);
}

static void line_clear(gpointer line)
{
    g_free(((RkLocalsLine *)line)->text);
}

typedef struct {
    const RkValueRanks *value;
    uint64_t order; // By the number of its ranks, and then by the first.
} Ranked;

// Sets @shown to the rarest of @values and then the commonest, in that order, which takes no
// sorting of thousands. Returns the number of ranks over all values.
static uint64_t choose_values(const GPtrArray *values, const RkValueRanks *shown[MAX_VALUES])
{
    Ranked rarest[MAX_VALUES] = {0}, commonest = {0};
    uint64_t total = 0;
    RK_FOREACH (const RkValueRanks, value, values) {
        uint64_t count = rk_rank_set_count(value->ranks);
        Ranked next = {value, count << 32 | rk_rank_set_next(value->ranks, 0)};
        total += count;
        commonest = next.order >= commonest.order ? next : commonest;
        size_t at = MAX_VALUES - 1;
        for (; at > 0 && (!rarest[at - 1].value || next.order < rarest[at - 1].order); at--) {
            rarest[at] = rarest[at - 1];
        }
        rarest[at] = next;
    }
    for (size_t i = 0; i < MIN(values->len, MAX_VALUES); i++) {
        shown[i] = i + 1 == MIN(values->len, MAX_VALUES) ? commonest.value : rarest[i].value;
    }
    return total;
}

static RkLocalsLine format_differing(const GPtrArray *values)
{
    const RkValueRanks *shown[MAX_VALUES];
    uint64_t total = choose_values(values, shown), most = 0;
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(values->len, MAX_VALUES); i++) {
        if (i + 1 == MAX_VALUES && values->len > MAX_VALUES) {
            g_string_append_printf(text, "  (%u more)", values->len - MAX_VALUES);
        }
        g_autofree char *ranks = rk_rank_set_format_short(shown[i]->ranks, MAX_RANKS_CHARS);
        g_autofree char *pair = format_pair(shown[i], values);
        g_string_append_printf(text, "%s%s [%s]", i ? "  " : "", pair, ranks);
        most = rk_rank_set_count(shown[i]->ranks);
    }
    return (RkLocalsLine){g_string_free(text, false), values->len > 1 && 2 * most > total};
}

// Each process has its own addresses, so that pointers differ says nothing, unless one is null.
static bool are_addresses(const GPtrArray *values)
{
    RK_FOREACH (const RkValueRanks, value, values) {
        // Only an address is written in hexadecimal.
        char *end;
        if (value->text[0] != '0' || g_ascii_strtoull(value->text, &end, 0) == 0 || *end) {
            return false;
        }
    }
    return true;
}

static void flush(GArray *lines, GString *common)
{
    if (common->len) {
        g_array_append_vals(lines, &(RkLocalsLine){g_strdup(common->str)}, 1);
    }
    g_string_truncate(common, 0);
}

// Some ranks may lack a variable, or hold in it what cannot be shown.
static bool is_common(const GPtrArray *values, const RkRankSet *ranks)
{
    const RkValueRanks *value = values->pdata[0];
    return values->len == 1 && rk_rank_set_count(value->ranks) >= rk_rank_set_count(ranks);
}

GArray *rk_locals_format(const GArray *sources, const RkRankSet *ranks)
{
    GArray *lines = g_array_new(false, false, sizeof(RkLocalsLine));
    g_array_set_clear_func(lines, line_clear);
    g_autoptr(RkMergedLocals) merged = rk_merged_locals_new(sources);
    const GPtrArray *variables = merged->variables;
    RK_FOREACH (GPtrArray, values, variables) {
        if (!is_common(values, ranks) && !are_addresses(values)) {
            RkLocalsLine line = format_differing(values);
            g_array_insert_val(lines, line.stands_out ? 0 : lines->len, line);
        }
    }
    g_autoptr(GString) common = g_string_new(NULL);
    size_t used = 0; // Its columns.
    RK_FOREACH (const GPtrArray, values, variables) {
        const RkValueRanks *value = values->pdata[0];
        if (is_common(values, ranks)) {
            g_autofree char *pair = format_pair(value, values);
            size_t columns = rk_screen_measure(pair);
            if (used + columns > LINE_COLUMNS) {
                flush(lines, common);
                used = 0;
            }
            used += (common->len ? strlen("  ") : 0) + columns;
            g_string_append(g_string_append(common, common->len ? "  " : ""), pair);
        }
    }
    flush(lines, common);
    RK_FOREACH (GPtrArray, values, variables) {
        if (!is_common(values, ranks) && are_addresses(values)) {
            g_array_append_vals(lines, &(RkLocalsLine){format_differing(values).text}, 1);
        }
    }
    return lines;
}
