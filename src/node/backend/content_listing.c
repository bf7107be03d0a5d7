#include "node/backend/content_listing.h"

#include "common/base/task.h"
#include "common/base/text.h"
#include "node/backend/inferior.h"
#include "node/backend/value_ops.h"
#include "node/runtimes/torch_tensor.h"

#include <inttypes.h>
#include <string.h>

#define SUBSCRIPT "\x02"

enum {
    LONG_READ_BYTES = 1 << 18,
};

enum {
    FIELD_KIND,
    FIELD_NAME,
    FIELD_TEXT,
    FIELD_ELEMENT_BYTES,
    FIELD_DEVICE,
    FIELD_GAP,
    FIELD_ADDRESS,
    FIELD_COUNTS,
    FIELD_STRIDES,
    FIELD_SIGNS, // It may be left out.
};

static const RkEnum item_kinds =
    RK_ENUM(ContentItemKind, "text", "repr", "int", "real", "opaque", "array");

// An array may have gigabytes, and the agent must go on hearing requests.
static bool read_bytes(void *data, uint64_t address, void *bytes, size_t size)
{
    RkInferior *inferior = data;
    if (size >= LONG_READ_BYTES) {
        rk_task_yield();
    }
    return !rk_task_is_cancelled() &&
           inferior->backend->value->read_memory(inferior, NULL, address, bytes, size);
}

RkByteSource rk_inferior_byte_source(RkInferior *inferior)
{
    return (RkByteSource){read_bytes, inferior};
}

static size_t parse_numbers(const char *text, int64_t *numbers)
{
    size_t count = 0;
    for (char *end; count < RK_MAX_ARRAY_AXES; text = end, count++) {
        numbers[count] = g_ascii_strtoll(text, &end, 10);
        if (end == text) {
            break;
        }
    }
    return count;
}

static RkStridedArray parse_array(char **fields)
{
    RkStridedArray array = {g_ascii_strtoull(fields[FIELD_ADDRESS], NULL, 10),
                            rk_text_intern(fields[FIELD_TEXT]),
                            rk_text_intern(fields[FIELD_DEVICE]),
                            g_ascii_strtoull(fields[FIELD_ELEMENT_BYTES], NULL, 10),
                            .gap = MAX(rk_enum_parse(&rk_array_gap_enum, fields[FIELD_GAP]), 0)};
    array.n_axes = parse_numbers(fields[FIELD_COUNTS], array.counts);
    parse_numbers(fields[FIELD_STRIDES], array.strides);
    const char *signs = fields[FIELD_SIGNS] ? fields[FIELD_SIGNS] : "";
    array.is_negated = strchr(signs, '-');
    array.is_conjugated = strchr(signs, '*');
    return array;
}

static void add_text(RkContentListing *listing, RkContentItemKind kind, const char *name,
                     const char *text)
{
    g_array_append_vals(listing->items, &(RkContentItem){kind, g_strdup(name), g_strdup(text)}, 1);
}

static void add_array(RkContentListing *listing, const char *name, RkStridedArray array)
{
    GString *text = g_string_new(array.type);
    for (size_t i = 0; i < array.n_axes; i++) {
        g_string_append_printf(text, "[%" PRId64 "]", array.counts[i]);
    }
    RkContentItem item = {RK_ITEM_ARRAY, g_strdup(name), g_string_free(text, false),
                          g_memdup2(&array, sizeof array)};
    g_array_append_val(listing->items, item);
}

static void add_tensor(RkContentListing *listing, RkInferior *inferior, const char *name,
                       uint64_t impl)
{
    RkStridedArray array;
    RkTorchTensorState state =
        rk_torch_tensor_read(rk_inferior_byte_source(inferior), impl, &array);
    if (state == RK_TORCH_TENSOR_FOUND) {
        add_array(listing, name, array);
    } else if (state == RK_TORCH_TENSOR_UNDEFINED) {
        add_text(listing, RK_ITEM_REPR, name, "<undefined tensor>");
    } else {
        add_text(listing, RK_ITEM_OPAQUE, name, "at::Tensor");
        listing->is_partial = true;
        return;
    }
    listing->is_cxx_tensor = !*name;
    listing->has_summary = !*name && state == RK_TORCH_TENSOR_FOUND;
}

static void take_item(RkContentListing *listing, RkInferior *inferior, char **fields)
{
    size_t n_fields = g_strv_length(fields);
    const char *word = n_fields > 0 ? fields[FIELD_KIND] : "";
    int kind = rk_enum_parse(&item_kinds, word);
    if (g_str_equal(word, "summary")) {
        listing->has_summary = true;
        g_free(listing->sparse_counts);
        listing->sparse_counts = g_strdup(fields[1]);
    } else if (g_str_equal(word, "elements") && fields[1]) {
        listing->n_elements = g_ascii_strtoll(fields[1], NULL, 10);
    } else if (g_str_equal(word, "characters") && fields[1]) {
        listing->n_characters = g_ascii_strtoll(fields[1], NULL, 10);
    } else if (g_str_equal(word, "preview") && fields[1]) {
        g_free(listing->preview);
        listing->preview = g_strdup(fields[1]);
    } else if (g_str_equal(word, "keyed")) {
        listing->is_keyed = true;
    } else if (g_str_equal(word, "tensor") && n_fields > FIELD_TEXT) {
        add_tensor(listing, inferior, fields[FIELD_NAME],
                   g_ascii_strtoull(fields[FIELD_TEXT], NULL, 10));
    } else if (kind == RK_ITEM_ARRAY && n_fields > FIELD_STRIDES) {
        add_array(listing, fields[FIELD_NAME], parse_array(fields));
    } else if (kind >= 0 && kind != RK_ITEM_ARRAY && n_fields > FIELD_TEXT) {
        add_text(listing, (RkContentItemKind)kind, fields[FIELD_NAME], fields[FIELD_TEXT]);
    } else {
        listing->is_partial = true;
    }
}

static void item_clear(gpointer data)
{
    RkContentItem *item = data;
    g_free(item->name);
    g_free(item->text);
    g_free(item->array);
}

static RkContentListing *listing_new(void)
{
    RkContentListing *listing = g_new0(RkContentListing, 1);
    listing->items = g_array_new(false, false, sizeof(RkContentItem));
    g_array_set_clear_func(listing->items, item_clear);
    return listing;
}

RkContentListing *rk_content_listing_of_tensor(RkInferior *inferior, uint64_t impl)
{
    RkContentListing *listing = listing_new();
    add_tensor(listing, inferior, "", impl);
    return listing;
}

RkContentListing *rk_content_listing_parse(RkInferior *inferior, const char *text)
{
    RkContentListing *listing = listing_new();
    for (const char *end; *text; text = end + (*end != '\0')) {
        end = strchrnul(text, '\x1c');
        g_autofree char *item = g_strndup(text, end - text);
        g_auto(GStrv) fields = g_strsplit(item, "\x1d", -1);
        take_item(listing, inferior, fields);
    }
    return listing;
}

void rk_content_listing_free(RkContentListing *listing)
{
    g_array_unref(listing->items);
    g_free(listing->sparse_counts);
    g_free(listing->preview);
    g_free(listing);
}

char *rk_content_item_name(const RkContentItem *item, int64_t position)
{
    int64_t subscripts[RK_MAX_ARRAY_AXES] = {0};
    rk_strided_array_find_subscripts(item->array, position, subscripts);
    g_auto(GStrv) pieces = g_strsplit(item->name, SUBSCRIPT, -1);
    GString *name = g_string_new(NULL);
    for (size_t i = 0; pieces[i]; i++) {
        char *lower;
        size_t axis = g_ascii_strtoull(pieces[i], &lower, 10) % RK_MAX_ARRAY_AXES;
        if (i % 2 == 0 || *lower != ',') {
            g_string_append(name, pieces[i]);
        } else if (position < 0) {
            g_string_append_c(name, ':');
        } else {
            g_string_append_printf(name, "%" PRId64,
                                   subscripts[axis] + g_ascii_strtoll(lower + 1, NULL, 10));
        }
    }
    for (size_t i = 0; position >= 0 && g_strv_length(pieces) < 2 && i < item->array->n_axes; i++) {
        g_string_append_printf(name, "[%" PRId64 "]", subscripts[i]);
    }
    return g_string_free(name, false);
}
