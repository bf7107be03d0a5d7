#include "common/model/schema.h"

#include "common/base/scoped.h"

#include <jansson.h>
#include <string.h>

// The field of a struct, as a value of the C type that its RkFieldType stands for.
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot be parenthesised.
#define AT(Type, structure, field) (*(Type *)((char *)(structure) + (field)->offset))

// In an open enum, an unknown name has this value plus the name's quark.
enum {
    FIRST_UNKNOWN_VALUE = 1 << 16
};

int rk_enum_parse(const RkEnum *enumeration, const char *name)
{
    for (int i = 0; name && enumeration->values[i]; i++) {
        if (g_str_equal(enumeration->values[i], name)) {
            return i;
        }
    }
    return name && enumeration->is_open ? FIRST_UNKNOWN_VALUE + (int)g_quark_from_string(name) : -1;
}

const char *rk_enum_name(const RkEnum *enumeration, unsigned value)
{
    return value < FIRST_UNKNOWN_VALUE ? enumeration->values[value]
                                       : g_quark_to_string(value - FIRST_UNKNOWN_VALUE);
}

void *rk_schema_list_add(const RkSchema *schema, GPtrArray **list)
{
    void *item = g_malloc0(schema->size);
    *list = *list ? *list : g_ptr_array_new();
    g_ptr_array_add(*list, item);
    return item;
}

static GPtrArray *copy_list(const RkSchema *schema, const GPtrArray *items)
{
    GPtrArray *copy = g_ptr_array_sized_new(items->len);
    RK_FOREACH (const void, item, items) {
        g_ptr_array_add(copy, rk_schema_copy(schema, item));
    }
    return copy;
}

// Gives the shallow copy @target its own copy of all that it points to.
static void deepen(const RkSchema *schema, void *target)
{
    for (const RkField *field = schema->fields; field->key; field++) {
        void **owned = &AT(void *, target, field);
        switch (field->type) {
        case RK_FIELD_PATH:
        case RK_FIELD_STRING:
            *owned = g_strdup(*owned);
            break;
        case RK_FIELD_STRINGS:
        case RK_FIELD_PATHS:
            *owned = g_strdupv(*owned);
            break;
        case RK_FIELD_RANKS:
            *owned = *owned ? rk_rank_set_copy(*owned) : NULL;
            break;
        case RK_FIELD_BYTES:
            *owned = *owned ? g_bytes_ref(*owned) : NULL;
            break;
        case RK_FIELD_JSON:
            json_incref(*owned);
            break;
        case RK_FIELD_STRUCT:
            deepen(field->schema, owned);
            break;
        case RK_FIELD_POINTER:
            *owned = rk_schema_copy(field->schema, *owned);
            break;
        case RK_FIELD_LIST:
            *owned = *owned ? copy_list(field->schema, *owned) : NULL;
            break;
        default:
            break;
        }
    }
}

void *rk_schema_copy(const RkSchema *schema, const void *source)
{
    void *copy = source ? g_memdup2(source, schema->size) : NULL;
    if (copy) {
        deepen(schema, copy);
    }
    return copy;
}

void rk_schema_clear(const RkSchema *schema, void *target)
{
    for (const RkField *field = schema->fields; field->key; field++) {
        void **owned = &AT(void *, target, field);
        switch (field->type) {
        case RK_FIELD_PATH:
        case RK_FIELD_STRING:
            g_free(g_steal_pointer(owned));
            break;
        case RK_FIELD_STRINGS:
        case RK_FIELD_PATHS:
            g_strfreev(g_steal_pointer(owned));
            break;
        case RK_FIELD_RANKS:
            rk_rank_set_free(g_steal_pointer(owned));
            break;
        case RK_FIELD_BYTES:
            g_bytes_unref(g_steal_pointer(owned));
            break;
        case RK_FIELD_JSON:
            json_decref(g_steal_pointer(owned));
            break;
        case RK_FIELD_STRUCT:
            rk_schema_clear(field->schema, owned);
            break;
        case RK_FIELD_POINTER:
            rk_schema_free(field->schema, g_steal_pointer(owned));
            break;
        case RK_FIELD_LIST:
            for (size_t i = 0; i < rk_list_length(*owned); i++) {
                rk_schema_free(field->schema, ((GPtrArray *)*owned)->pdata[i]);
            }
            g_clear_pointer((GPtrArray **)owned, g_ptr_array_unref);
            break;
        default:
            break;
        }
    }
}

void rk_schema_free(const RkSchema *schema, void *target)
{
    if (target) {
        rk_schema_clear(schema, target);
    }
    g_free(target);
}

// Returns 0 for a field that is not a plain number.
static size_t size_of_number(RkFieldType type)
{
    switch (type) {
    case RK_FIELD_BOOL:
        return sizeof(bool);
    case RK_FIELD_U32:
    case RK_FIELD_I32:
    case RK_FIELD_ENUM:
        return sizeof(uint32_t);
    case RK_FIELD_I64:
    case RK_FIELD_ADDRESS:
    case RK_FIELD_REAL:
        return sizeof(uint64_t);
    default:
        return 0;
    }
}

static bool are_lists_equal(const RkSchema *schema, const GPtrArray *a, const GPtrArray *b)
{
    bool is_equal = rk_list_length(a) == rk_list_length(b);
    for (size_t i = 0; is_equal && a && b && i < a->len; i++) {
        is_equal = rk_schema_equal(schema, a->pdata[i], b->pdata[i]);
    }
    return is_equal;
}

static bool are_fields_equal(const RkField *field, const void *a, const void *b)
{
    size_t size = size_of_number(field->type);
    if (size || field->type == RK_FIELD_STRUCT) {
        return size ? memcmp(&AT(char, a, field), &AT(char, b, field), size) == 0
                    : rk_schema_equal(field->schema, &AT(char, a, field), &AT(char, b, field));
    }
    const void *x = AT(void *, a, field), *y = AT(void *, b, field);
    if (field->type == RK_FIELD_LIST) {
        return are_lists_equal(field->schema, x, y);
    }
    if (!x || !y || x == y) {
        return x == y;
    }
    switch (field->type) {
    case RK_FIELD_STRINGS:
    case RK_FIELD_PATHS:
        return g_strv_equal(x, y);
    case RK_FIELD_RANKS:
        return rk_rank_set_equal(x, y);
    case RK_FIELD_BYTES:
        return g_bytes_equal(x, y);
    case RK_FIELD_JSON:
        return json_equal(x, y);
    case RK_FIELD_POINTER:
        return rk_schema_equal(field->schema, x, y);
    default:
        return g_str_equal(x, y);
    }
}

bool rk_schema_equal(const RkSchema *schema, const void *a, const void *b)
{
    for (const RkField *field = schema->fields; a && b && field->key; field++) {
        if (!are_fields_equal(field, a, b)) {
            return false;
        }
    }
    return !a == !b;
}

static guint mix(guint hash, guint part)
{
    return hash * 33 + part;
}

static guint hash_field(const RkField *field, const void *source)
{
    guint hash = 0;
    const guchar *bytes = &AT(guchar, source, field);
    size_t size = size_of_number(field->type);
    for (size_t i = 0; i < size; i++) {
        hash = mix(hash, bytes[i]);
    }
    const void *pointee = field->type == RK_FIELD_STRUCT ? bytes
                          : size                         ? NULL
                                                         : AT(void *, source, field);
    if (!pointee) {
        return hash;
    }
    switch (field->type) {
    case RK_FIELD_STRINGS:
    case RK_FIELD_PATHS:
        for (char *const *string = pointee; *string; string++) {
            hash = mix(hash, g_str_hash(*string));
        }
        return hash;
    case RK_FIELD_RANKS:
        return rk_rank_set_next(pointee, 0);
    case RK_FIELD_BYTES:
        return g_bytes_hash(pointee);
    case RK_FIELD_JSON:
        return json_typeof((const json_t *)pointee);
    case RK_FIELD_STRUCT:
    case RK_FIELD_POINTER:
        return rk_schema_hash(field->schema, pointee);
    case RK_FIELD_LIST:
        RK_FOREACH (const void, item, (const GPtrArray *)pointee) {
            hash = mix(hash, rk_schema_hash(field->schema, item));
        }
        return hash;
    default:
        return g_str_hash(pointee);
    }
}

guint rk_schema_hash(const RkSchema *schema, const void *source)
{
    guint hash = 0;
    for (const RkField *field = schema->fields; source && field->key; field++) {
        hash = mix(hash, hash_field(field, source));
    }
    return hash;
}
