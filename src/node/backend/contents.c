#include "node/backend/contents.h"

#include "node/backend/content_listing.h"
#include "node/backend/inferior.h"

#include <string.h>

#define MAX_LISTED_BYTES (INT64_C(1) << 28)

// From a digest to its RkContentListing.
static void clear_table(void *table)
{
    g_clear_pointer((GHashTable **)table, g_hash_table_unref);
}

static GHashTable *get_kept(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(GHashTable *), clear_table};
    GHashTable **kept = rk_inferior_part(inferior, &part);
    if (!*kept) {
        *kept = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rk_content_listing_free);
    }
    return *kept;
}

void rk_contents_forget(const GPtrArray *inferiors)
{
    RK_FOREACH (const RkInferior, inferior, inferiors) {
        g_hash_table_remove_all(get_kept(inferior));
    }
}

// An item has one position. An array's elements follow that.
static int64_t count_elements(const RkContentItem *item)
{
    return item->array && !item->array->gap ? rk_strided_array_count(item->array) : 0;
}

// This is FNV-1a.
static uint64_t hash_text(uint64_t hash, const char *text)
{
    do {
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    } while (*text++);
    return hash;
}

static uint64_t digest_item(const RkContentItem *item, int64_t position)
{
    return rk_digest_at(position, hash_text(hash_text(item->kind + 1, item->name), item->text));
}

static void make_sparse(RkArraySummary *summary, int64_t n_stored, const char *counts)
{
    summary->is_sparse = true;
    summary->n_stored = n_stored;
    while (rk_list_length(summary->axes) > 0) {
        g_free(g_ptr_array_steal_index(summary->axes, 0));
    }
    g_auto(GStrv) words = g_strsplit(counts, " ", -1);
    for (char **word = words; *word; word++) {
        ((RkAxis *)rk_schema_list_add(&rk_axis_schema, &summary->axes))->count =
            g_ascii_strtoll(*word, NULL, 10);
    }
}

// Adds the elements of @array to @content. One that cannot be read gets a gap, and no positions.
static void take_array(RkContent *content, RkStridedArray *array, bool is_summarised,
                       RkByteSource memory)
{
    uint64_t sum = 0;
    int64_t count = rk_strided_array_count(array);
    if (is_summarised) {
        content->array = rk_strided_array_summarise(array, memory);
        array->gap = content->array->gap;
        sum = content->array->digest;
    } else if (!array->gap &&
               !rk_strided_array_digest(array, memory, (RkDigestRuns){0, count, 1, &sum})) {
        array->gap = RK_ARRAY_GAP_UNREADABLE;
    }
    content->is_partial |= array->gap && array->gap != RK_ARRAY_GAP_NO_DATA && count != 0;
    if (!array->gap) {
        content->digest += rk_digest_at(~content->n_positions, sum);
        content->n_positions += count;
    }
}

// Takes @owned.
static RkContent *read_listing(RkInferior *inferior, RkContentListing *owned, RkContentUse use)
{
    g_autoptr(RkContentListing) listing = owned;
    RkByteSource memory = rk_inferior_byte_source(inferior);
    RkContent content = {.is_partial = listing->is_partial,
                         .n_elements = listing->n_elements,
                         .n_characters = listing->n_characters};
    int64_t room = use == RK_CONTENT_LISTED ? MAX_LISTED_BYTES : INT64_MAX;
    for (size_t i = 0; i < listing->items->len; i++) {
        const RkContentItem *item = &g_array_index(listing->items, RkContentItem, i);
        content.digest += digest_item(item, content.n_positions++);
        if (!item->array) {
            continue;
        }
        if (count_elements(item) > room / MAX(item->array->element_bytes, 1)) {
            item->array->gap = RK_ARRAY_GAP_TOO_LARGE;
        }
        take_array(&content, item->array, listing->has_summary && i + 1 == listing->items->len,
                   memory);
        room -= count_elements(item) * item->array->element_bytes;
        if (content.array && listing->sparse_counts) {
            make_sparse(content.array, count_elements(item), listing->sparse_counts);
        }
    }
    if (use != RK_CONTENT_TRACED) {
        g_hash_table_insert(get_kept(inferior), GSIZE_TO_POINTER(content.digest),
                            g_steal_pointer(&listing));
    }
    return g_memdup2(&content, sizeof content);
}

// These are the own words of gdb and of Python's libraries. Dots in a string, or among the
// parameters of a function that is pointed to, leave nothing out.
bool rk_value_text_is_cut(const char *text)
{
    const char *quoted_or_dots =
        "(?:\"(?:\\\\.|[^\"\\\\]++)*+\"|'(?:\\\\.|[^'\\\\]++)*+'|\\.\\.\\.\\)(?:\\} 0x|>|\\) 0x))"
        "(*SKIP)(*FAIL)|\\.\\.\\.|…|max-value-size";
    // Python's text may be cut inside a string.
    return text && (g_str_has_suffix(text, "…") ||
                    g_regex_match_simple(quoted_or_dots, text, G_REGEX_RAW, 0));
}

RkContent *rk_content_read(RkInferior *inferior, const char *text_of_listing, RkContentUse use,
                           char **text)
{
    if (!*text_of_listing) {
        return NULL;
    }
    RkContentListing *listing = rk_content_listing_parse(inferior, text_of_listing);
    if (listing->is_cxx_tensor) {
        g_free(*text);
        const RkContentItem *item = (RkContentItem *)listing->items->data;
        *text = item->array ? (use == RK_CONTENT_WHOLE ? rk_strided_array_format_all
                                                       : rk_strided_array_format_first)(
                                  item->array, rk_inferior_byte_source(inferior))
                            : g_strdup(item->text);
    } else if (listing->preview) {
        g_free(*text);
        *text = g_steal_pointer(&listing->preview);
    }
    RkContent *content = read_listing(inferior, listing, use);
    content->is_cut = rk_value_text_is_cut(*text);
    return content;
}

static bool sum_runs(const RkContentListing *listing, RkByteSource memory, RkDigestRuns runs)
{
    int64_t position = 0, end = runs.first + runs.step * runs.n_runs;
    RK_FOREACH_VALUE (const RkContentItem, item, listing->items) {
        if (position >= runs.first && position < end) {
            runs.sums[(position - runs.first) / runs.step] += digest_item(item, position);
        }
        int64_t start = position + 1;
        position = start + count_elements(item);
        RkDigestRuns own = {runs.first - start, runs.step, runs.n_runs, runs.sums};
        if (MAX(start, runs.first) < MIN(position, end) &&
            !rk_strided_array_digest(item->array, memory, own)) {
            return false;
        }
    }
    return true;
}

static bool describe_position(const RkContentListing *listing, RkByteSource memory,
                              int64_t position, RkContentPart *part)
{
    RK_FOREACH_VALUE (const RkContentItem, item, listing->items) {
        if (position <= count_elements(item)) {
            part->name =
                item->array ? rk_content_item_name(item, position - 1) : g_strdup(item->name);
            part->text = position > 0 ? rk_strided_array_format(item->array, memory, position - 1)
                         : item->kind == RK_ITEM_TEXT ? g_strdup_printf("\"%s\"", item->text)
                                                      : g_strdup(item->text);
            return part->text != NULL;
        }
        position -= 1 + count_elements(item);
    }
    return true;
}

bool rk_content_read_part(RkInferior *inferior, const RkContentRequest *request,
                          RkContentPart *part)
{
    const RkContentListing *listing =
        g_hash_table_lookup(get_kept(inferior), GSIZE_TO_POINTER(request->digest));
    RkByteSource memory = rk_inferior_byte_source(inferior);
    if (!listing || request->first < 0 || request->step < 0) {
        return false;
    }
    if (request->step == 0) {
        return describe_position(listing, memory, request->first, part);
    }
    uint64_t sums[RK_CONTENT_RUNS] = {0};
    bool ok = sum_runs(listing, memory,
                       (RkDigestRuns){request->first, request->step, RK_CONTENT_RUNS, sums});
    part->sums = g_bytes_new(sums, sizeof sums);
    return ok;
}
