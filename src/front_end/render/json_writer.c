#include "front_end/render/json_writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    INDENT = 2,
    DRAINED_BYTES = 1 << 16,
};

struct RkJsonWriter {
    GString *text;
    GString *closers; // A } or ] for each open container.
    bool is_empty;    // The innermost has no value yet.
};

RkJsonWriter *rk_json_writer_new(void)
{
    RkJsonWriter writer = {g_string_new(NULL), g_string_new(NULL)};
    return g_memdup2(&writer, sizeof writer);
}

void rk_json_writer_free(RkJsonWriter *writer)
{
    g_free(rk_json_writer_finish(writer));
}

char *rk_json_writer_finish(RkJsonWriter *writer)
{
    while (writer->closers->len > 0) {
        rk_json_writer_close(writer);
    }
    char *text = g_string_free(g_string_append_c(writer->text, '\n'), false);
    g_string_free(writer->closers, true);
    g_free(writer);
    return text;
}

void rk_json_writer_drain(RkJsonWriter *writer, void (*take)(const char *text, void *taker),
                          void *taker)
{
    if (take && writer->text->len >= DRAINED_BYTES) {
        take(writer->text->str, taker);
        g_string_truncate(writer->text, 0);
    }
}

static void append_by_jansson(GString *out, const json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    const char *rest = text;
    for (const char *delete; (delete = strchr(rest, '\x7f')); rest = delete + 1) {
        g_string_append(g_string_append_len(out, rest, delete - rest), "\\u007f");
    }
    g_string_append(out, rest);
    free(text);
}

static void append_text(GString *out, const char *text)
{
    const char *end = text;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\') {
        end++;
    }
    if (*end) {
        g_autoptr(json_t) string = json_string_nocheck(text);
        append_by_jansson(out, string);
    } else {
        g_string_append_c(out, '"');
        g_string_append_len(out, text, end - text);
        g_string_append_c(out, '"');
    }
}

static void begin_line(RkJsonWriter *writer)
{
    size_t start = writer->text->len, indent = INDENT * writer->closers->len;
    char *line = g_string_set_size(writer->text, start + 1 + indent)->str + start;
    line[0] = '\n';
    memset(line + 1, ' ', indent);
}

static void begin_value(RkJsonWriter *writer, const char *key)
{
    if (writer->closers->len > 0) {
        if (!writer->is_empty) {
            g_string_append_c(writer->text, ',');
        }
        begin_line(writer);
    }
    if (key) {
        append_text(writer->text, key);
        g_string_append_c(writer->text, ':');
        g_string_append_c(writer->text, ' ');
    }
    writer->is_empty = false;
}

static void open_container(RkJsonWriter *writer, const char *key, const char *brackets)
{
    begin_value(writer, key);
    g_string_append_c(writer->text, brackets[0]);
    g_string_append_c(writer->closers, brackets[1]);
    writer->is_empty = true;
}

void rk_json_writer_open_object(RkJsonWriter *writer, const char *key)
{
    open_container(writer, key, "{}");
}

void rk_json_writer_open_list(RkJsonWriter *writer, const char *key)
{
    open_container(writer, key, "[]");
}

void rk_json_writer_close(RkJsonWriter *writer)
{
    char closer = writer->closers->str[writer->closers->len - 1];
    g_string_truncate(writer->closers, writer->closers->len - 1);
    if (!writer->is_empty) {
        begin_line(writer);
    }
    g_string_append_c(writer->text, closer);
    writer->is_empty = false;
}

void rk_json_writer_put_text(RkJsonWriter *writer, const char *key, const char *text)
{
    begin_value(writer, key);
    append_text(writer->text, text);
}

void rk_json_writer_put_number(RkJsonWriter *writer, const char *key, int64_t number)
{
    char digits[sizeof "-9223372036854775808"];
    begin_value(writer, key);
    g_string_append_len(writer->text, digits,
                        g_snprintf(digits, sizeof digits, "%" PRId64, number));
}

void rk_json_writer_put(RkJsonWriter *writer, const char *key, const json_t *value)
{
    if (json_is_string(value)) {
        rk_json_writer_put_text(writer, key, json_string_value(value));
    } else if (json_is_integer(value)) {
        rk_json_writer_put_number(writer, key, json_integer_value(value));
    } else if (json_is_object(value)) {
        rk_json_writer_open_object(writer, key);
        const char *name;
        json_t *member;
        json_object_foreach ((json_t *)value, name, member) {
            rk_json_writer_put(writer, name, member);
        }
        rk_json_writer_close(writer);
    } else if (json_is_array(value)) {
        rk_json_writer_open_list(writer, key);
        for (size_t i = 0; i < json_array_size(value); i++) {
            rk_json_writer_put(writer, NULL, json_array_get(value, i));
        }
        rk_json_writer_close(writer);
    } else {
        begin_value(writer, key);
        append_by_jansson(writer->text, value);
    }
}
