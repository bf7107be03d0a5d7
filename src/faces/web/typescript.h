/* typescript.h: writes TypeScript's types for the JSON forms of schemas. */
#pragma once

#include "common/model/schema.h"

typedef struct {
    GString *out;
    GHashTable *declared; /* From a type's name to its RkSchema or RkEnum. */
    const char *ambiguous_name;
} RkTypeScript;

/** Declarations are appended to @out. */
void rk_typescript_init(RkTypeScript *writer, GString *out);

/** Declares @schema, and the structs and enums that it reaches, unless that has been done. */
void rk_typescript_declare(RkTypeScript *writer, const RkSchema *schema);

/** Frees what @writer owns. Fails if two different types have the same name. */
bool rk_typescript_finish(RkTypeScript *writer, GError **error);
