// YAJL parses, several times as fast as Jansson does. Its events are made into Jansson's values,
// and what Jansson's parser would refuse is refused here too.
#include "front_end/storage/json_stream.h"

#include "common/base/error.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

enum {
    CHUNK_BYTES = 1 << 16,
    MAX_DEPTH = 2048,       // Values are freed and written by recursion.
    MAX_SAFE_DIGITS = 18,   // So many cannot overflow.
    ESCAPE_BYTES = 6,       // \uXXXX
    LONGEST_ESCAPE = 2 * 6, // A pair of surrogates.
};

typedef struct {
    const RkJsonVisitor *visitor;
    json_t *open[MAX_DEPTH]; // The containers that have begun, outermost first. We own each.
    size_t depth;
    GString *key, *member; // The last key, and the last of the outermost object.
    size_t n_elements;     // Of that member.
    size_t n_values;
    const char *problem; // Why a callback has stopped the parser.
} Builder;

static int refuse(Builder *builder, const char *problem)
{
    builder->problem = problem;
    return false;
}

// Whether a value at the present depth goes to the visitor, and not into its container.
static bool is_piece(const Builder *builder)
{
    return builder->depth == 1 || (builder->depth == 2 && json_is_array(builder->open[1]));
}

static void visit(Builder *builder, json_t *value)
{
    const RkJsonVisitor *visitor = builder->visitor;
    if (json_is_object(builder->open[0]) && builder->depth == 1) {
        builder->n_elements = 0;
        visitor->member(builder->member->str, value, visitor->data);
    } else if (json_is_object(builder->open[0])) {
        visitor->element(builder->member->str, builder->n_elements++, value, visitor->data);
    }
}

// Takes @value.
static int add(Builder *builder, json_t *value)
{
    builder->n_values++;
    if (builder->depth == 0) {
        json_decref(value);
        return refuse(builder, "'{' expected");
    }
    json_t *container = builder->open[builder->depth - 1];
    if (is_piece(builder)) {
        visit(builder, value);
        json_decref(value);
    } else if (json_is_array(container)) {
        json_array_append_new(container, value);
    } else {
        json_object_set_new_nocheck(container, builder->key->str, value);
    }
    return true;
}

// The visitor gets a piece when that has ended, but a member's list when that begins.
static bool is_added_at_end(const Builder *builder, const json_t *container)
{
    return is_piece(builder) && (builder->depth == 2 || json_is_object(container));
}

static int begin(Builder *builder, json_t *container)
{
    if (builder->depth == MAX_DEPTH) {
        json_decref(container);
        return refuse(builder, "it is nested too deeply");
    }
    if (builder->depth > 0 && !is_added_at_end(builder, container)) {
        add(builder, json_incref(container));
    }
    builder->open[builder->depth++] = container;
    return true;
}

static int on_end(void *data)
{
    Builder *builder = data;
    json_t *container = builder->open[--builder->depth];
    if (is_added_at_end(builder, container)) {
        return add(builder, container);
    }
    json_decref(container);
    return true;
}

static int on_object(void *builder)
{
    return begin(builder, json_object());
}

static int on_list(void *builder)
{
    return begin(builder, json_array());
}

static int on_null(void *builder)
{
    return add(builder, json_null());
}

static int on_boolean(void *builder, int value)
{
    return add(builder, json_boolean(value));
}

static int on_number(void *builder, const char *text, size_t length)
{
    json_int_t count = 0;
    size_t used = 0;
    for (; used < MIN(length, MAX_SAFE_DIGITS) && g_ascii_isdigit(text[used]); used++) {
        count = count * 10 + (text[used] - '0');
    }
    json_t *number =
        used == length ? json_integer(count) : json_loadb(text, length, JSON_DECODE_ANY, NULL);
    return number ? add(builder, number) : refuse(builder, "a number is too large");
}

static bool check_text(Builder *builder, const unsigned char *text, size_t length)
{
    return g_utf8_validate_len((const char *)text, length, NULL) ||
           refuse(builder, memchr(text, 0, length) ? "\\u0000 is not allowed"
                                                   : "a string is not valid UTF-8");
}

static int on_string(void *builder, const unsigned char *text, size_t length)
{
    return check_text(builder, text, length) &&
           add(builder, json_stringn_nocheck((const char *)text, length));
}

static int on_key(void *data, const unsigned char *text, size_t length)
{
    Builder *builder = data;
    GString *key = builder->depth == 1 ? builder->member : builder->key;
    memcpy(g_string_set_size(key, length)->str, text, length);
    return check_text(builder, text, length);
}

// Tests for \uD800 to \uDBFF or, with @is_second, for \uDC00 to \uDFFF.
static bool is_surrogate(const char *at, const char *end, bool is_second)
{
    return end - at >= ESCAPE_BYTES && at[0] == '\\' && at[1] == 'u' &&
           g_ascii_tolower(at[2]) == 'd' && g_ascii_xdigit_value(at[3]) / 4 == (is_second ? 3 : 2);
}

// Returns how much of @text may go to YAJL 2.1, which misreads what follows the first half of a
// surrogate pair if the second is missing. That is up to such a half or, unless @is_last, up to an
// escape that may be cut off.
static size_t measure_safe(const char *text, size_t length, bool is_last, bool *has_lone_half)
{
    const char *end = text + length;
    for (const char *at = text; at < end && (at = memchr(at, '\\', end - at)); at += 2) {
        bool may_be_cut = !is_last && end - at < LONGEST_ESCAPE;
        *has_lone_half = !may_be_cut && is_surrogate(at, end, false) &&
                         !is_surrogate(at + ESCAPE_BYTES, end, true);
        if (may_be_cut || *has_lone_half) {
            return at - text;
        }
    }
    return length;
}

static size_t count_lines(const char *text, size_t length)
{
    size_t count = 0;
    for (const char *at = text; (at = memchr(at, '\n', text + length - at)); at++) {
        count++;
    }
    return count;
}

// Fills @chunk up to @size bytes, or to the end of the file.
static bool fill(int fd, GString *chunk, size_t size, GError **error)
{
    size_t length = chunk->len;
    g_string_set_size(chunk, size);
    for (ssize_t got = 1; got != 0 && length < size; length += MAX(got, 0)) {
        got = read(fd, chunk->str + length, size - length);
        if (got < 0 && errno != EINTR) {
            return rk_fail(error, RK_ERROR_SYSTEM, "%s", g_strerror(errno));
        }
    }
    g_string_truncate(chunk, length);
    return true;
}

static bool explain(yajl_handle parser, const Builder *builder, size_t line, GError **error)
{
    // YAJL's own words are "lexical error: invalid char in json text.\n".
    char *text = (char *)yajl_get_error(parser, false, NULL, 0);
    const char *colon = strstr(text, ": ");
    const char *problem = builder->problem ? builder->problem : colon ? colon + 2 : text;
    size_t length = strlen(problem);
    while (length > 0 && strchr(".\n", problem[length - 1])) {
        length--;
    }
    g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "line %zu: %.*s", line, (int)length, problem);
    yajl_free_error(parser, (unsigned char *)text);
    return false;
}

static bool feed(int fd, yajl_handle parser, Builder *builder, GError **error)
{
    g_autoptr(GString) chunk = g_string_new(NULL);
    size_t line = 1, size = CHUNK_BYTES;
    for (bool is_first = true, is_last = false; !is_last; is_first = false) {
        if (!fill(fd, chunk, size, error)) {
            return false;
        }
        is_last = chunk->len < size;
        // RFC 8259 lets a reader skip the byte order mark that Windows editors add.
        if (is_first && g_str_has_prefix(chunk->str, "\xef\xbb\xbf")) {
            g_string_erase(chunk, 0, 3);
        }
        bool has_lone_half = false;
        size_t length = measure_safe(chunk->str, chunk->len, is_last, &has_lone_half);
        size_t n_values = builder->n_values;
        if (yajl_parse(parser, (unsigned char *)chunk->str, length) != yajl_status_ok) {
            size_t used = MIN(yajl_get_bytes_consumed(parser), length);
            return explain(parser, builder, line + count_lines(chunk->str, used - (used > 0)),
                           error);
        }
        line += count_lines(chunk->str, length);
        if (has_lone_half) {
            return rk_fail(error, RK_ERROR_FORMAT, "line %zu: invalid Unicode '%.6s'", line,
                           chunk->str + length);
        }
        g_string_erase(chunk, 0, (gssize)length);
        // YAJL reads an unfinished token again from its start with each chunk.
        size = builder->n_values == n_values ? size * 2 : CHUNK_BYTES;
    }
    // YAJL overlooks an unfinished string after the document, until a line's end spoils that.
    return (yajl_complete_parse(parser) == yajl_status_ok &&
            yajl_parse(parser, (const unsigned char *)"\n", 1) == yajl_status_ok) ||
           explain(parser, builder, line, error);
}

bool rk_json_stream_read(int fd, const RkJsonVisitor *visitor, GError **error)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_list,
        .yajl_end_array = on_end,
    };
    g_autoptr(GString) key = g_string_new(NULL), member = g_string_new(NULL);
    Builder builder = {visitor, .key = key, .member = member};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &builder);
    yajl_config(parser, yajl_dont_validate_strings, true); // check_text() is stricter.
    bool ok = feed(fd, parser, &builder, error);
    yajl_free(parser);
    while (builder.depth > 0) {
        json_decref(builder.open[--builder.depth]);
    }
    return ok;
}
