#include "front_end/render/merged_locals.h"

#include "front_end/render/text_locals.h"

#include <string.h>

enum {
    CHUNK_BYTES = 512,
};

typedef struct {
    RkMergedLocals *merged;
    GHashTable *by_name;
    GHashTable *known; // The values of each variable that has several.
} Merger;

// The values of a variable share one copy of its name.
static guint value_hash(gconstpointer data)
{
    const RkValueRanks *value = data;
    return g_str_hash(value->text) * 31 + g_direct_hash(value->name);
}

static gboolean value_equal(gconstpointer a, gconstpointer b)
{
    const RkValueRanks *x = a, *y = b;
    return x->name == y->name && g_str_equal(x->text, y->text);
}

static void add_value(Merger *merger, RkValueRanks value)
{
    RkMergedLocals *merged = merger->merged;
    GPtrArray *values = g_hash_table_lookup(merger->by_name, value.name);
    if (!values) {
        values = g_ptr_array_new();
        g_ptr_array_add(merged->variables, values);
        g_hash_table_insert(merger->by_name, (gpointer)value.name, values);
    }
    RkValueRanks *first = values->len ? values->pdata[0] : NULL, *equal = NULL;
    if (first) {
        value.name = first->name;
        equal = value_equal(first, &value) ? first : g_hash_table_lookup(merger->known, &value);
    }
    if (equal) {
        equal->sets = equal->sets ? equal->sets : RK_LIST(equal->ranks);
        g_ptr_array_add(equal->sets, (gpointer)value.ranks);
        return;
    }
    RkValueRanks *added = &merged->values[merged->n_values++];
    *added = value;
    g_ptr_array_add(values, added);
    if (first) {
        g_hash_table_add(merger->known, added);
    }
}

// Returns @value, with a tab and the checksum of the variable @name if @checksums has one.
static const char *add_checksum(GStringChunk *texts, const char *checksums, const char *name,
                                const char *value)
{
    size_t length = strlen(name);
    for (const char *line = checksums, *end; line && *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        if (strncmp(line, name, length) == 0 && line[length] == '=') {
            const char *checksum = line + length + 1;
            g_autofree char *text =
                g_strdup_printf("%s\t%.*s", value, (int)(end - checksum), checksum);
            return g_string_chunk_insert(texts, text);
        }
    }
    return value;
}

static void add_source(Merger *merger, const RkLocalsSource *source)
{
    GStringChunk *texts = merger->merged->texts;
    for (char *rest = g_string_chunk_insert(texts, source->locals); rest;) {
        char *value = strsep(&rest, "\n");
        const char *name = strsep(&value, "=");
        if (value) {
            add_value(merger,
                      (RkValueRanks){name, add_checksum(texts, source->checksums, name, value),
                                     source->ranks});
        }
    }
}

static size_t count_lines(const GArray *sources)
{
    size_t count = sources->len;
    RK_FOREACH_VALUE (const RkLocalsSource, source, sources) {
        for (const char *at = source->locals; (at = strchr(at, '\n')); at++) {
            count++;
        }
    }
    return count;
}

RkMergedLocals *rk_merged_locals_new(const GArray *sources)
{
    RkMergedLocals *merged = g_new(RkMergedLocals, 1);
    *merged = (RkMergedLocals){g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
                               g_new(RkValueRanks, count_lines(sources)),
                               .texts = g_string_chunk_new(CHUNK_BYTES)};
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal),
                          known = g_hash_table_new(value_hash, value_equal);
    RK_FOREACH_VALUE (const RkLocalsSource, source, sources) {
        add_source(&(Merger){merged, by_name, known}, source);
    }
    for (size_t i = 0; i < merged->n_values; i++) {
        RkValueRanks *value = &merged->values[i];
        if (value->sets) {
            value->ranks =
                rk_rank_set_join((const RkRankSet **)value->sets->pdata, value->sets->len);
        }
    }
    return merged;
}

void rk_merged_locals_free(RkMergedLocals *merged)
{
    for (size_t i = 0; i < merged->n_values; i++) {
        if (merged->values[i].sets) {
            g_ptr_array_unref(merged->values[i].sets);
            rk_rank_set_free((RkRankSet *)merged->values[i].ranks);
        }
    }
    g_ptr_array_unref(merged->variables);
    g_free(merged->values);
    g_string_chunk_free(merged->texts);
    g_free(merged);
}
