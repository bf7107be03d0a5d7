#include "front_end/compare/printed_values.h"

#include "common/base/scoped.h"
#include "common/model/json_fields.h"
#include "common/protocol/value_messages.h"

// What a string holds is data, even if it reads like an address or like one of gdb's marks.
#define SKIP_STRINGS "\"(?:[^\"\\\\]++|\\\\.)*+\"(*SKIP)(*FAIL)|"

#define ADDRESS SKIP_STRINGS "0x[0-9a-f]+"

// How gdb marks what it has not printed.
#define GAP SKIP_STRINGS "\\.\\.\\.|<(?:optimized out|error|synthetic|unavailable|incomplete)"

// Removes what matches @address, unless that is NULL.
static char *make_key(const RkAnswer *answer, const GRegex *address)
{
    const RkValue *value = rk_answer_as(answer, &rk_value_schema);
    // Any other content may have pointers in it.
    if (value && value->content && value->content->array) {
        return g_strdup_printf("%" G_GUINT64_FORMAT, value->content->digest);
    }
    if (value) {
        return address ? g_regex_replace_literal(address, value->text, -1, 0, "", 0, NULL)
                       : g_strdup(value->text);
    }
    g_autoptr(json_t) body = rk_fields_to_json(answer->schema->fields, answer->body);
    return json_dumps(body, JSON_COMPACT);
}

char *rk_printed_values_digest(const RkAnswers *values, bool has_format)
{
    g_autoptr(GRegex) address = has_format ? NULL : g_regex_new(ADDRESS, G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) ranks_by_key =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rk_rank_set_free);
    RK_FOREACH (const RkAnswer, answer, values->items) {
        g_autofree char *key = make_key(answer, address);
        RkRankSet *ranks = g_hash_table_lookup(ranks_by_key, key);
        if (ranks) {
            rk_rank_set_add_all(ranks, answer->ranks);
        } else {
            g_hash_table_insert(ranks_by_key, g_steal_pointer(&key),
                                rk_rank_set_copy(answer->ranks));
        }
    }
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    g_autoptr(GList) keys =
        g_list_sort(g_hash_table_get_keys(ranks_by_key), (GCompareFunc)g_strcmp0);
    for (const GList *key = keys; key; key = key->next) {
        g_autofree char *ranks = rk_rank_set_format(g_hash_table_lookup(ranks_by_key, key->data)),
                        *both = g_strjoin("\n", keys->next ? ranks : "", key->data, "", NULL);
        g_checksum_update(sum, (guchar *)both, -1);
    }
    return g_strdup(g_checksum_get_string(sum));
}

bool rk_printed_values_are_whole(const RkAnswers *values)
{
    g_autoptr(GRegex) gap = g_regex_new(GAP, G_REGEX_RAW, 0, NULL);
    RK_FOREACH (const RkAnswer, answer, values->items) {
        const RkValue *value = rk_answer_as(answer, &rk_value_schema);
        // A value's text is the debugger's own words.
        if (!value || value->kind == RK_VALUE_ERROR || value->content ||
            g_regex_match(gap, value->text, 0, NULL)) {
            return false;
        }
    }
    return values->items->len > 0;
}
