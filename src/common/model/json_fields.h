/* json_fields.h: moves plain structs to and from JSON objects, by a table of their fields. */
#pragma once

#include "common/base/rank_set.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef enum {
    RK_FIELD_TEXT,    /* const char *, interned */
    RK_FIELD_PATH,    /* char *, owned by the struct; see rk_json_from_path() */
    RK_FIELD_BOOL,    /* bool */
    RK_FIELD_U32,     /* uint32_t */
    RK_FIELD_I32,     /* int32_t */
    RK_FIELD_I64,     /* int64_t */
    RK_FIELD_ADDRESS, /* uint64_t, as "0x1f": JSON's numbers cannot hold all 64 bits */
    RK_FIELD_RANKS,   /* RkRankSet *, owned by the struct, as "0-3" */
    RK_FIELD_PAIRS,   /* const char *, interned, with lines "key=value"; as an object */
} RkFieldType;

/** A table ends with a field whose key is NULL. */
typedef struct {
    const char *key;
    RkFieldType type;
    uint32_t offset;
    bool required; /* Otherwise it is left out when zero, NULL or empty. */
} RkField;

/** Returns a new object with the @fields of the struct at @source. */
json_t *rk_fields_to_json(const RkField *fields, const void *source);

/**
 * Sets those @fields of the struct at @target that @object has, and ignores unknown keys. Fails
 * with RK_ERROR_FORMAT on a wrong type or a missing required key.
 */
bool rk_fields_from_json(const RkField *fields, const json_t *object, void *target, GError **error);

/** Reads one element of a list into @target. */
typedef bool (*RkJsonReader)(const json_t *element, void *target, GError **error);

/** Calls @read on each element of the array @object[@key], which may be missing. */
bool rk_json_read_list(const json_t *object, const char *key, RkJsonReader read, void *target,
                       GError **error);

/** Returns a new list with the @fields of each struct in @array. */
json_t *rk_array_to_json(const RkField *fields, GArray *array);

/** Appends each element of the list @object[@key] to @array, which must zero new elements. */
bool rk_array_from_json(const RkField *fields, const json_t *object, const char *key, GArray *array,
                        GError **error);

json_t *rk_json_from_ranks(const RkRankSet *ranks);

/** A path need not be UTF-8, so it travels percent-encoded. NULL stays NULL, both ways. */
json_t *rk_json_from_path(const char *path);
char *rk_json_to_path(const json_t *json);
