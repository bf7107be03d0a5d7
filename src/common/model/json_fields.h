/* json_fields.h: moves plain structs to and from JSON objects, by a table of their fields. */
#pragma once

#include "common/model/schema.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/** Returns a new object with the @fields of the struct at @source. */
json_t *rk_fields_to_json(const RkField *fields, const void *source);

/**
 * Sets those @fields of the struct at @target that @object has, and ignores unknown keys. Fails
 * with RK_ERROR_FORMAT on a wrong type or a missing required key.
 */
bool rk_fields_from_json(const RkField *fields, const json_t *object, void *target, GError **error);

/** Returns a new struct, for rk_schema_free(); or NULL with RK_ERROR_FORMAT. */
void *rk_schema_from_json(const RkSchema *schema, const json_t *object, GError **error);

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

/** Returns the text @object[@key] of a JSON object, or NULL. */
const char *rk_json_text(const json_t *object, const char *key);

/** Returns the number @object[@key], or 0. */
int64_t rk_json_number(const json_t *object, const char *key);
