#include "front_end/commands/breakpoint_syntax.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/answer_facts.h"
#include "front_end/commands/thread_clause.h"
#include "front_end/session/job_breakpoints.h"

#include <string.h>

char *rk_resolve_breakpoint_location(const RkInvocation *call, const char *location, GError **error)
{
    if (!g_regex_match_simple("^([-+]?\\d+)?$", location, 0, 0)) {
        return g_strdup(location);
    }
    RkAnswerFacts here = {0};
    RK_FOREACH_VALUE (const RkAppRanks, part, call->ranks) {
        RK_FOREACH (const RkAnswer, answer, part->app->states->items) {
            RkAnswerFacts facts = rk_answer_facts(answer);
            if (!facts.file || !rk_rank_set_intersects(answer->ranks, part->ranks)) {
                continue;
            }
            if (here.file && (here.file != facts.file ||
                              (here.line != facts.line && !g_ascii_isdigit(*location)))) {
                g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                            "the ranks are in different places, so write FILE:LINE");
                return NULL;
            }
            here = facts;
        }
    }
    if (!here.file) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "no rank is stopped on a line, so write FILE:LINE");
        return NULL;
    }
    return rk_breakpoint_location_at_line(here.file,
                                          g_ascii_strtoll(location, NULL, 10) +
                                              (g_ascii_isdigit(*location) ? 0 : here.line));
}

// Returns the length of @text up to the first of @separators that is outside all brackets.
static size_t measure_item(const char *text, const char *separators)
{
    size_t length = 0;
    for (int depth = 0; text[length] && (depth > 0 || !strchr(separators, text[length]));
         length++) {
        depth += !!strchr("([{", text[length]) - !!strchr(")]}", text[length]);
    }
    return length;
}

// Splits at the commas if there are any, and otherwise at the spaces.
static char **split_expressions(const char *text)
{
    const char *separators = text[measure_item(text, ",")] ? "," : " \t";
    GPtrArray *list = g_ptr_array_new();
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = measure_item(text, separators);
        g_autofree char *expression = g_strstrip(g_strndup(text, length));
        if (*expression) {
            g_ptr_array_add(list, g_steal_pointer(&expression));
        }
    }
    g_ptr_array_add(list, NULL);
    return (char **)g_ptr_array_free(list, false);
}

// A location is one word, except that a file's name in quotes may have spaces.
static char *take_location(const char *text, const char **rest)
{
    const char *closing_quote = *text == '\'' ? strchr(text + 1, '\'') : NULL;
    g_autofree char *end = rk_take_word(closing_quote ? closing_quote : text, rest);
    return g_strndup(text, (closing_quote ? closing_quote - text : 0) + strlen(end));
}

// Sets a tracepoint's expressions in @spec. Returns the location that @text begins with.
static char *take_expressions(const char *text, RkBreakpointSpec *spec, GError **error)
{
    if (spec->kind == RK_BREAKPOINT_TRACE) {
        const char *expressions;
        char *location = take_location(text, &expressions);
        spec->expressions = split_expressions(expressions);
        return location;
    }
    if (spec->kind != RK_BREAKPOINT_DPRINTF) {
        return g_strdup(text);
    }
    g_auto(GStrv) parts = g_regex_split_simple("^(.*?)\\s*,\\s*(?=\")", text, 0, 0);
    if (g_strv_length(parts) != 3) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "write: dprintf LOCATION,\"FORMAT\",EXPRESSION...");
        return NULL;
    }
    spec->expressions = g_strdupv(&parts[2]);
    return g_strdup(parts[1]);
}

// Sets the condition in @spec, if @text ends with one. Returns what comes before it.
static char *take_condition(const char *text, RkBreakpointSpec *spec)
{
    // A condition in Python may have an `if` of its own, and so may a text in quotes.
    g_autoptr(GRegex) word_if = g_regex_new(
        "\"(?:\\\\.|[^\"\\\\])*\"(*SKIP)(*FAIL)|(?:^|\\s+)if(?:\\s+|(?=\\())", 0, 0, NULL);
    g_auto(GStrv) parts = g_regex_split_full(word_if, text, -1, 0, 0, 2, NULL);
    spec->condition = parts[0] ? g_strdup(parts[1]) : NULL;
    return g_strdup(parts[0] ? parts[0] : "");
}

void rk_parse_traced_values(const char *text, RkBreakpointSpec *spec)
{
    g_autofree char *expressions = take_condition(text, spec);
    spec->expressions = split_expressions(expressions);
}

bool rk_parse_breakpoint(const RkInvocation *call, RkBreakpointSpec *spec, GError **error)
{
    spec->is_temporary = rk_text_matches(call->name, "tbreak tcatch");
    spec->kind = rk_enum_parse(&rk_breakpoint_kinds, call->name + spec->is_temporary);
    g_autofree char *arguments = rk_thread_clause_take(call->arguments, &spec->threads, error);
    if (!arguments) {
        return false;
    }
    g_autofree char *text = take_condition(arguments, spec),
                    *location = take_expressions(text, spec, error);
    spec->location = location && rk_breakpoint_kind_is_in_code(spec->kind)
                         ? rk_resolve_breakpoint_location(call, location, error)
                         : g_steal_pointer(&location);
    return spec->location && rk_breakpoint_check_exception_filter(spec, error);
}
