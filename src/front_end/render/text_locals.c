#include "front_end/render/text_locals.h"

#include "common/base/scoped.h"
#include "front_end/render/screen.h"

#include <string.h>

enum {
    MAX_VALUES = 3,
    MAX_RANKS_CHARS = 24,
    LINE_COLUMNS = 72,
};

// Returns a tab and the checksum of the variable @name, or "".
static char *find_checksum(char *const *checksums, const char *name)
{
    for (size_t length = strlen(name); *checksums; checksums++) {
        if (g_str_has_prefix(*checksums, name) && (*checksums)[length] == '=') {
            return g_strconcat("\t", *checksums + length + 1, NULL);
        }
    }
    return g_strdup("");
}

void rk_locals_add(RkLabels *locals, const RkFrame *frame, const RkRankSet *ranks)
{
    g_auto(GStrv) lines = g_strsplit(frame->locals, "\n", -1);
    g_auto(GStrv) checksums = g_strsplit(frame->checksums ? frame->checksums : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        char *value = strchr(*line, '=');
        if (value) {
            *value++ = '\0';
            g_autofree char *checksum = find_checksum(checksums, *line),
                            *text = g_strconcat(value, checksum, NULL);
            rk_labels_add(locals, ranks, *line, text);
        }
    }
}

// Each is a value of the job's, which a tab and a checksum may follow.
static bool are_shown_alike(const char *a, const char *b)
{
    return strncmp(a, b, strcspn(a, "\t") + 1) == 0;
}

// Returns "name=value" for one of a variable's @values. Its checksum is shown only if another is
// shown alike.
static char *format_pair(const RkLabel *value, const GPtrArray *values)
{
    int length = (int)strcspn(value->text, "\t");
    const char *checksum = value->text[length] ? value->text + length + 1 : NULL;
    GString *pair = g_string_new(NULL);
    g_string_printf(pair, "%s=%.*s", value->kind, length, value->text);
    RK_FOREACH (const RkLabel, other, values) {
        if (checksum && other != value && are_shown_alike(other->text, value->text)) {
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

static int compare_values(gconstpointer a, gconstpointer b)
{
    return rk_rank_set_compare((*(RkLabel *const *)a)->ranks, (*(RkLabel *const *)b)->ranks);
}

// The rarest values come first, and the commonest last.
static RkLocalsLine format_differing(GPtrArray *values)
{
    g_ptr_array_sort(values, compare_values);
    GString *text = g_string_new(NULL);
    uint32_t total = 0, most = 0;
    for (size_t i = 0; i < values->len; i++) {
        const RkLabel *value = values->pdata[i];
        total += most = rk_rank_set_count(value->ranks);
        if (i + 1 < MAX_VALUES || i + 1 == values->len) {
            g_autofree char *ranks = rk_rank_set_format_short(value->ranks, MAX_RANKS_CHARS);
            g_autofree char *pair = format_pair(value, values);
            g_string_append_printf(text, "%s%s [%s]", i ? "  " : "", pair, ranks);
        } else if (i + 1 == MAX_VALUES) {
            g_string_append_printf(text, "  (%u more)", values->len - MAX_VALUES);
        }
    }
    return (RkLocalsLine){g_string_free(text, false), values->len > 1 && 2 * most > total};
}

// Each process has its own addresses, so that pointers differ says nothing, unless one is null.
static bool are_addresses(const GPtrArray *values)
{
    RK_FOREACH (const RkLabel, value, values) {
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
    const RkLabel *value = values->pdata[0];
    return values->len == 1 && rk_rank_set_count(value->ranks) >= rk_rank_set_count(ranks);
}

GArray *rk_locals_format(const RkLabels *locals, const RkRankSet *ranks)
{
    GArray *lines = g_array_new(false, false, sizeof(RkLocalsLine));
    g_array_set_clear_func(lines, line_clear);
    g_autoptr(GPtrArray) variables =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    RK_FOREACH (RkLabel, label, locals->items) {
        if (!g_hash_table_contains(by_name, label->kind)) {
            g_ptr_array_add(variables, g_ptr_array_new());
            g_hash_table_insert(by_name, (gpointer)label->kind,
                                variables->pdata[variables->len - 1]);
        }
        g_ptr_array_add(g_hash_table_lookup(by_name, label->kind), label);
    }
    RK_FOREACH (GPtrArray, values, variables) {
        if (!is_common(values, ranks) && !are_addresses(values)) {
            RkLocalsLine line = format_differing(values);
            g_array_insert_val(lines, line.stands_out ? 0 : lines->len, line);
        }
    }
    g_autoptr(GString) common = g_string_new(NULL);
    RK_FOREACH (const GPtrArray, values, variables) {
        const RkLabel *value = values->pdata[0];
        if (is_common(values, ranks)) {
            g_autofree char *pair = format_pair(value, values);
            if (rk_screen_measure(common->str) + rk_screen_measure(pair) > LINE_COLUMNS) {
                flush(lines, common);
            }
            g_string_append_printf(common, "%s%s", common->len ? "  " : "", pair);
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
