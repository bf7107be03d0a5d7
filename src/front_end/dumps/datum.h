/* datum.h: plain data, as a pickle or a JSON text holds it.
 *
 * A large job's dumps have a hundred million values, so these are not jansson's: they come from one
 * arena, and texts point into the file's bytes. Containers may be shared and may hold themselves,
 * so whoever walks them must bound the walk. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef enum {
    RK_DATUM_NONE,    /* Also a missing value, a float, and an integer beyond 64 bits. */
    RK_DATUM_INTEGER, /* Or a Boolean. */
    RK_DATUM_TEXT,    /* Or bytes. */
    RK_DATUM_LIST,    /* Or a tuple or a set. */
    RK_DATUM_DICT,
} RkDatumKind;

typedef struct RkDatum RkDatum;

typedef struct {
    RkDatum *items; /* Of a dictionary, keys and values by turns. */
    uint32_t count, capacity;
} RkItems;

struct RkDatum {
    RkDatumKind kind;
    uint32_t length; /* Of a text, which does not end in a zero. */
    union {
        int64_t integer;
        const char *text;
        RkItems *container;
    };
};

typedef struct RkArena RkArena;

RkArena *rk_arena_new(void);
void rk_arena_free(RkArena *arena);

/** Forgets all data, and keeps the memory for the next. */
void rk_arena_reset(RkArena *arena);

/** Returns NULL once the arena holds a gigabyte. */
void *rk_arena_allocate(RkArena *arena, size_t bytes);

/** Makes *@datum an empty list or dictionary. Fails if the arena is full. */
bool rk_datum_init_container(RkDatum *datum, RkDatumKind kind, RkArena *arena);

/** Appends @count @items to the container @datum. Fails if the arena is full. */
bool rk_datum_append(RkDatum datum, const RkDatum *items, size_t count, RkArena *arena);

/** Sets *@datum to what @json holds, whose texts it borrows. Fails if the arena is full. */
bool rk_datum_from_json(RkDatum *datum, json_t *json, RkArena *arena);

/** Returns the items of @datum, or none if it is not of @kind. */
static inline RkItems rk_datum_items(RkDatum datum, RkDatumKind kind)
{
    return datum.kind == kind ? *datum.container : (RkItems){0};
}

static inline bool rk_datum_is(RkDatum datum, const char *text)
{
    return datum.kind == RK_DATUM_TEXT && datum.length == strlen(text) &&
           memcmp(datum.text, text, strlen(text)) == 0;
}

/** Returns the value of @key in @record, a dictionary of which only the first 64 keys count. */
static inline RkDatum rk_datum_get(RkDatum record, const char *key)
{
    RkItems pairs = rk_datum_items(record, RK_DATUM_DICT);
    for (uint32_t i = 0; i < MIN(pairs.count, 2 * 64); i += 2) {
        if (rk_datum_is(pairs.items[i], key)) {
            return pairs.items[i + 1];
        }
    }
    return (RkDatum){RK_DATUM_NONE};
}

/** Returns the integer that @datum is or spells, or else @otherwise. */
int64_t rk_datum_integer(RkDatum datum, int64_t otherwise);

/** Returns @buffer with as much of the text or integer @datum as fits; or NULL if it is neither. */
const char *rk_datum_text(RkDatum datum, char *buffer, size_t size);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkArena, rk_arena_free)
