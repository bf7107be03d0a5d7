#include "node/gdb/mi.h"

#include <string.h>

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_"

enum {
    MAX_DEPTH = 64,
};

static bool take(const char **cursor, char wanted)
{
    bool found = **cursor == wanted;
    *cursor += found;
    return found;
}

static char take_escape(const char **cursor)
{
    static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
    int code = 0, digits = 0;
    for (; digits < 3 && **cursor >= '0' && **cursor <= '7'; digits++) {
        code = code * 8 + *(*cursor)++ - '0';
    }
    if (digits) {
        return (char)code;
    }
    const char *letter = strchr(letters, *(*cursor)++);
    return letter ? meanings[letter - letters] : (*cursor)[-1];
}

static json_t *take_string(const char **cursor)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    while (**cursor && !take(cursor, '"')) {
        char next = *(*cursor)++;
        g_string_append_c(bytes, next == '\\' && **cursor ? take_escape(cursor) : next);
    }
    g_autofree char *text = g_utf8_make_valid(bytes->str, (gssize)bytes->len);
    return json_string(text);
}

static json_t *take_value(const char **cursor, int depth);

// The names of a list's members are dropped. A value without a name in a tuple, which mi3 has for a
// breakpoint's "script", is stored under the empty name.
static json_t *take_members(const char **cursor, json_t *container, int depth)
{
    do {
        g_autofree char *name = g_strndup(*cursor, strspn(*cursor, NAME_CHARACTERS));
        *cursor += strlen(name);
        take(cursor, '=');
        json_t *value = take_value(cursor, depth + 1);
        if (json_is_array(container)) {
            json_array_append_new(container, value);
        } else {
            json_object_set_new(container, name, value);
        }
    } while (take(cursor, ','));
    return container;
}

static json_t *take_value(const char **cursor, int depth)
{
    if (take(cursor, '"')) {
        return take_string(cursor);
    }
    bool is_tuple = **cursor == '{';
    if (depth > MAX_DEPTH || !take(cursor, is_tuple ? '{' : '[')) {
        return NULL;
    }
    json_t *container = take_members(cursor, is_tuple ? json_object() : json_array(), depth);
    take(cursor, is_tuple ? '}' : ']');
    return container;
}

bool rk_mi_parse(const char *line, RkMiRecord *record)
{
    *record = (RkMiRecord){g_ascii_strtoull(line, NULL, 10)};
    line += strspn(line, G_CSET_DIGITS);
    record->kind = *line++;
    if (record->kind && strchr("~&@", record->kind)) {
        record->values = take(&line, '"') ? take_string(&line) : NULL;
    } else if (record->kind && strchr("^*=", record->kind)) {
        size_t length = strspn(line, NAME_CHARACTERS);
        g_strlcpy(record->name, line, MIN(length + 1, sizeof record->name));
        line += length;
        record->values = take(&line, ',') ? take_members(&line, json_object(), 0) : json_object();
    }
    return record->values != NULL;
}

char *rk_mi_quote(const char *text)
{
    g_autofree char *escaped = g_strescape(text, NULL);
    return g_strconcat("\"", escaped, "\"", NULL);
}

const char *rk_mi_text(const json_t *values, const char *key)
{
    return json_string_value(json_object_get(values, key));
}

uint64_t rk_mi_number(const json_t *values, const char *key)
{
    const char *text = rk_mi_text(values, key);
    return text ? g_ascii_strtoull(text + (*text == 'i'), NULL,
                                   g_str_has_prefix(text, "0x") ? 16 : 10)
                : 0;
}
