#include "front_end/dumps/datum.h"

enum {
    BLOCK_BYTES = 1 << 20,
    MAX_BYTES = 1 << 30,
};

struct RkArena {
    GPtrArray *blocks; // Of BLOCK_BYTES each.
    GPtrArray *large;  // What is too large to share a block.
    guint n_used;      // Of the blocks.
    size_t left;       // In the last of those.
    size_t total;
};

RkArena *rk_arena_new(void)
{
    RkArena arena = {g_ptr_array_new_with_free_func(g_free),
                     g_ptr_array_new_with_free_func(g_free)};
    return g_memdup2(&arena, sizeof arena);
}

void rk_arena_free(RkArena *arena)
{
    if (arena) {
        g_ptr_array_unref(arena->blocks);
        g_ptr_array_unref(arena->large);
        g_free(arena);
    }
}

void rk_arena_reset(RkArena *arena)
{
    g_ptr_array_set_size(arena->large, 0);
    *arena = (RkArena){arena->blocks, arena->large};
}

void *rk_arena_allocate(RkArena *arena, size_t bytes)
{
    bytes = (MAX(bytes, 1) + 7) / 8 * 8;
    if (bytes > MAX_BYTES - arena->total) {
        return NULL;
    }
    arena->total += bytes;
    if (bytes > BLOCK_BYTES / 8) {
        g_ptr_array_add(arena->large, g_malloc(bytes));
        return arena->large->pdata[arena->large->len - 1];
    }
    if (bytes > arena->left) {
        if (arena->n_used++ == arena->blocks->len) {
            g_ptr_array_add(arena->blocks, g_malloc(BLOCK_BYTES));
        }
        arena->left = BLOCK_BYTES;
    }
    char *start = (char *)arena->blocks->pdata[arena->n_used - 1] + BLOCK_BYTES - arena->left;
    arena->left -= bytes;
    return start;
}

bool rk_datum_init_container(RkDatum *datum, RkDatumKind kind, RkArena *arena)
{
    RkItems *container = rk_arena_allocate(arena, sizeof *container);
    if (container) {
        *container = (RkItems){0};
        *datum = (RkDatum){kind, .container = container};
    }
    return container;
}

bool rk_datum_append(RkDatum datum, const RkDatum *items, size_t count, RkArena *arena)
{
    RkItems *container = datum.container;
    if (count > container->capacity - container->count) {
        size_t capacity = 2 * (size_t)container->count + count;
        RkDatum *grown = rk_arena_allocate(arena, capacity * sizeof *grown);
        if (!grown) {
            return false;
        }
        if (container->count) {
            memcpy(grown, container->items, container->count * sizeof *grown);
        }
        *container = (RkItems){grown, container->count, capacity};
    }
    if (count) {
        memcpy(container->items + container->count, items, count * sizeof *items);
    }
    container->count += count;
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth.
bool rk_datum_from_json(RkDatum *datum, json_t *json, RkArena *arena)
{
    *datum = (RkDatum){RK_DATUM_NONE};
    if (json_is_string(json)) {
        *datum =
            (RkDatum){RK_DATUM_TEXT, json_string_length(json), .text = json_string_value(json)};
    } else if (json_is_integer(json) || json_is_boolean(json)) {
        *datum =
            (RkDatum){RK_DATUM_INTEGER, .integer = json_integer_value(json) + json_is_true(json)};
    } else if (json_is_array(json) || json_is_object(json)) {
        RkDatumKind kind = json_is_array(json) ? RK_DATUM_LIST : RK_DATUM_DICT;
        if (!rk_datum_init_container(datum, kind, arena)) {
            return false;
        }
    }
    for (size_t i = 0; i < json_array_size(json); i++) {
        RkDatum item;
        if (!rk_datum_from_json(&item, json_array_get(json, i), arena) ||
            !rk_datum_append(*datum, &item, 1, arena)) {
            return false;
        }
    }
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        const char *key = json_object_iter_key(at);
        RkDatum pair[2] = {{RK_DATUM_TEXT, strlen(key), .text = key}};
        if (!rk_datum_from_json(&pair[1], json_object_iter_value(at), arena) ||
            !rk_datum_append(*datum, pair, 2, arena)) {
            return false;
        }
    }
    return true;
}

int64_t rk_datum_integer(RkDatum datum, int64_t otherwise)
{
    if (datum.kind != RK_DATUM_TEXT) {
        return datum.kind == RK_DATUM_INTEGER ? datum.integer : otherwise;
    }
    char text[32];
    gint64 number = otherwise;
    g_ascii_string_to_signed(rk_datum_text(datum, text, sizeof text), 10, INT64_MIN, INT64_MAX,
                             &number, NULL);
    return number;
}

const char *rk_datum_text(RkDatum datum, char *buffer, size_t size)
{
    if (datum.kind == RK_DATUM_INTEGER) {
        g_snprintf(buffer, size, "%" G_GINT64_FORMAT, datum.integer);
        return buffer;
    }
    if (datum.kind != RK_DATUM_TEXT) {
        return NULL;
    }
    size_t length = MIN(datum.length, size - 1);
    memcpy(buffer, datum.text, length);
    buffer[length] = '\0';
    return buffer;
}
