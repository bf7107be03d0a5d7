#include "faces/dap/log_point.h"

#include "front_end/render/trace_hits.h"

#include <string.h>

// Returns the quote that closes the one at @quote; or @quote if there is none.
static const char *skip_literal(const char *quote)
{
    for (const char *at = quote + 1; *at; at += at[0] == '\\' && at[1] ? 2 : 1) {
        if (*at == *quote) {
            return at;
        }
    }
    return quote;
}

// Returns the brace that closes the one at @brace, or NULL.
static const char *find_closing(const char *brace)
{
    int depth = 0;
    for (const char *at = brace; *at; at++) {
        depth += (*at == '{') - (*at == '}');
        if (depth == 0) {
            return at;
        }
        at = strchr("'\"", *at) ? skip_literal(at) : at;
    }
    return NULL;
}

static bool is_escaped_brace(const char *at)
{
    return (at[1] == '{' || at[1] == '}') && (at[0] == at[1] || at[0] == '\\');
}

RkLogPoint *rk_log_point_parse(const char *message)
{
    g_autoptr(GStrvBuilder) expressions = g_strv_builder_new(), texts = g_strv_builder_new();
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *at = message; *at; at++) {
        const char *end = *at == '{' ? find_closing(at) : NULL;
        g_autofree char *expression = end ? g_strstrip(g_strndup(at + 1, end - at - 1)) : NULL;
        if (is_escaped_brace(at)) {
            g_string_append_c(text, *++at);
        } else if (expression && *expression) {
            g_strv_builder_add(expressions, g_strdelimit(expression, "\r\n", ' '));
            g_strv_builder_add(texts, text->str);
            g_string_truncate(text, 0);
            at = end;
        } else {
            g_string_append_c(text, *at);
        }
    }
    g_strv_builder_add(texts, text->str);
    RkLogPoint point = {g_strv_builder_end(expressions), g_strv_builder_end(texts)};
    return g_memdup2(&point, sizeof point);
}

void rk_log_point_free(RkLogPoint *point)
{
    g_strfreev(point->expressions);
    g_strfreev(point->texts);
    g_free(point);
}

void rk_log_point_append(const RkLogPoint *point, const RkAnswer *answer, const char *prefix,
                         GString *text)
{
    RkTraceHits hits = rk_trace_hits_of(answer);
    for (uint32_t index = 0; index < hits.n_hits; index++) {
        g_string_append(g_string_append(text, prefix), point->texts[0]);
        for (size_t i = 0; point->expressions[i]; i++) {
            g_autofree char *value =
                i < hits.n_values ? rk_trace_hits_text(&hits, index, i) : g_strdup("?");
            g_string_append(g_string_append(text, value), point->texts[i + 1]);
        }
        g_string_append_c(text, '\n');
    }
}
