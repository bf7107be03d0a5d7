#include "faces/web/typescript.h"

#include "common/base/error.h"

static const char *const plain_types[] = {
    [RK_FIELD_TEXT] = "string",    [RK_FIELD_PATH] = "EncodedPath",
    [RK_FIELD_BOOL] = "boolean",   [RK_FIELD_U32] = "number",
    [RK_FIELD_I32] = "number",     [RK_FIELD_I64] = "number",
    [RK_FIELD_ADDRESS] = "string", [RK_FIELD_RANKS] = "string",
    [RK_FIELD_REAL] = "Real",      [RK_FIELD_PAIRS] = "Record<string, string>",
    [RK_FIELD_STRING] = "string",  [RK_FIELD_STRINGS] = "string[]",
    [RK_FIELD_BYTES] = "string",   [RK_FIELD_PATHS] = "EncodedPath[]",
    [RK_FIELD_JSON] = "unknown",
};

static void declare_enum(GString *out, const RkEnum *enumeration)
{
    g_string_append_printf(out, "\nexport type %s =", enumeration->name);
    for (const char *const *value = enumeration->values; *value; value++) {
        g_string_append_printf(out, " | \"%s\"", *value);
    }
    g_string_append(out, ";\n");
}

static void declare_field(GString *out, const RkField *field)
{
    bool is_always_there =
        field->required || field->type == RK_FIELD_ENUM || field->type == RK_FIELD_STRUCT;
    const char *type = field->typescript    ? field->typescript
                       : field->schema      ? field->schema->name
                       : field->enumeration ? field->enumeration->name
                                            : plain_types[field->type];
    g_string_append_printf(out, "  %s%s: %s%s;\n", field->key, is_always_there ? "" : "?", type,
                           field->type == RK_FIELD_LIST && !field->typescript ? "[]" : "");
}

static void declare_struct(GString *out, const RkSchema *schema)
{
    if (!schema->fields->key) {
        g_string_append_printf(out, "\nexport type %s = Record<string, never>;\n", schema->name);
        return;
    }
    g_string_append_printf(out, "\nexport interface %s {\n", schema->name);
    for (const RkField *field = schema->fields; field->key; field++) {
        declare_field(out, field);
    }
    g_string_append(out, "}\n");
}

// TypeScript would silently merge two interfaces of one name.
static bool is_new(RkTypeScript *writer, const char *name, const void *definition)
{
    const void *known = g_hash_table_lookup(writer->declared, name);
    if (known && known != definition) {
        writer->ambiguous_name = name;
    }
    return !known && g_hash_table_insert(writer->declared, (gpointer)name, (gpointer)definition);
}

void rk_typescript_init(RkTypeScript *writer, GString *out)
{
    *writer = (RkTypeScript){out, g_hash_table_new(g_str_hash, g_str_equal)};
    g_string_append(out, "\n/** Percent-encoded, since a path need not be UTF-8. */\n"
                         "export type EncodedPath = string;\n"
                         "export type Real = number | \"nan\" | \"inf\" | \"-inf\";\n");
}

void rk_typescript_declare(RkTypeScript *writer, const RkSchema *schema)
{
    if (!is_new(writer, schema->name, schema)) {
        return;
    }
    declare_struct(writer->out, schema);
    for (const RkField *field = schema->fields; field->key; field++) {
        if (field->schema) {
            rk_typescript_declare(writer, field->schema);
        }
        if (field->enumeration && is_new(writer, field->enumeration->name, field->enumeration)) {
            declare_enum(writer->out, field->enumeration);
        }
    }
}

bool rk_typescript_finish(RkTypeScript *writer, GError **error)
{
    g_hash_table_unref(writer->declared);
    return !writer->ambiguous_name ||
           rk_fail(error, RK_ERROR_FORMAT, "two schemas or enums are both called %s",
                   writer->ambiguous_name);
}
