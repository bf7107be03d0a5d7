/* schema.h: a table that describes a struct's fields. From that one definition come copying,
 * comparing and freeing (here), the JSON form (json_fields.h), and the page's TypeScript types. */
#pragma once

#include "common/base/rank_set.h"
#include "common/base/scoped.h"

#include <stddef.h>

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
    RK_FIELD_REAL,    /* double; one that is not finite travels as "nan", "inf" or "-inf" */
    RK_FIELD_ENUM,    /* An enum that counts from 0, as its name in the field's RkEnum */
    RK_FIELD_STRING,  /* char *, owned by the struct, of any length; made valid UTF-8 in JSON */
    RK_FIELD_STRINGS, /* char **, owned by the struct, ending in NULL */
    RK_FIELD_PATHS,   /* The same, but each travels as a path does */
    RK_FIELD_BYTES,   /* GBytes *, owned by the struct, as Base64 */
    RK_FIELD_JSON,    /* json_t *, a reference that the struct owns; travels as it is */
    RK_FIELD_STRUCT,  /* A struct of the field's schema, embedded */
    RK_FIELD_POINTER, /* A pointer to a struct of the field's schema, owned; or NULL */
    RK_FIELD_LIST,    /* GPtrArray * of such pointers, owned; NULL is empty */
} RkFieldType;

/** The names that an enum's values have in JSON. */
typedef struct {
    const char *name;          /* Of the type, without "Rk". */
    const char *const *values; /* By value, ending in NULL. */
    /* A name that it lacks, as in a report from a later version, is read as a value that equals
     * none of its constants, and is written back unchanged. So never index a table by such an enum.
     */
    bool is_open;
} RkEnum;

typedef struct RkSchema RkSchema;

/** A table ends with a field whose key is NULL. */
typedef struct {
    const char *key;
    RkFieldType type;
    uint32_t offset;
    bool required; /* Otherwise it is left out when zero, NULL or empty; an enum, when its name is
                      "". */
    const RkSchema *schema;    /* For a struct, a pointer or a list. */
    const RkEnum *enumeration; /* For an enum. */
    const char *typescript;    /* For JSON: its type in the page. */
} RkField;

/** Describes a struct. */
struct RkSchema {
    const char *name; /* Of the type, without "Rk". */
    size_t size;
    const RkField *fields;
};

// clang-format off
/** An RkField whose key is the member's name, as in RK_FIELD(RkStop, line, U32). */
#define RK_FIELD(Struct, member, TYPE, ...) \
    {#member, RK_FIELD_##TYPE, offsetof(Struct, member), __VA_ARGS__}

/** An RkSchema for the struct Rk##Name, given its RkFields. */
#define RK_SCHEMA(Name, ...) {#Name, sizeof(Rk##Name), (const RkField[]){__VA_ARGS__, {NULL}}}

/** An RkEnum for the enum Rk##Name, given its values' names. */
#define RK_ENUM(Name, ...) {#Name, (const char *const[]){__VA_ARGS__, NULL}}

/** The same for an open enum. */
#define RK_OPEN_ENUM(Name, ...) {#Name, (const char *const[]){__VA_ARGS__, NULL}, .is_open = true}
// clang-format on

/** Returns the value that is called @name; or -1 if @name is NULL, or a closed enum lacks it. */
int rk_enum_parse(const RkEnum *enumeration, const char *name);

/** Returns the name of @value, which is never freed. */
const char *rk_enum_name(const RkEnum *enumeration, unsigned value);

/** Returns a deep copy of the struct at @source, or NULL for NULL. */
void *rk_schema_copy(const RkSchema *schema, const void *source);

/** Frees what the struct at @target owns, and zeroes those fields. */
void rk_schema_clear(const RkSchema *schema, void *target);

/** Clears and frees @target, which may be NULL. */
void rk_schema_free(const RkSchema *schema, void *target);

/** Compares two structs deeply. Either may be NULL. */
bool rk_schema_equal(const RkSchema *schema, const void *a, const void *b);
guint rk_schema_hash(const RkSchema *schema, const void *source);

/**
 * Appends a zeroed struct to the RK_FIELD_LIST at @list, which is made if it is NULL, and returns
 * the struct. Such a list has no free function: it is freed with the struct that has it.
 */
void *rk_schema_list_add(const RkSchema *schema, GPtrArray **list);
