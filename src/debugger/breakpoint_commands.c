#include "debugger/breakpoint_commands.h"

#include "base/error.h"
#include "base/scoped.h"
#include "base/text.h"
#include "debugger/expressions.h"
#include "debugger/starting.h"

#include <string.h>

static int number_of(const RkBreakpoint *breakpoint)
{
    return (int)rk_message_number(breakpoint->description, "number");
}

// A breakpoint is one place in the whole job, wherever each rank happens to be.
static char *resolve_location(const RkCall *call, const char *location, GError **error)
{
    if (!g_regex_match_simple("^([-+]?\\d+)?$", location, 0, 0)) {
        return g_strdup(location);
    }
    const RkAnswer *here = NULL;
    RK_FOREACH_VALUE (const RkPart, part, call->ranks) {
        RK_FOREACH (const RkAnswer, state, part->app->states->items) {
            if (!state->file || !rk_rank_set_intersects(state->ranks, part->ranks)) {
                continue;
            }
            if (here && (here->file != state->file ||
                         (here->line != state->line && !g_ascii_isdigit(*location)))) {
                g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                            "the ranks are in different places, so write FILE:LINE");
                return NULL;
            }
            here = state;
        }
    }
    if (!here) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "no rank is stopped on a line, so write FILE:LINE");
        return NULL;
    }
    gint64 line =
        g_ascii_strtoll(location, NULL, 10) + (g_ascii_isdigit(*location) ? 0 : here->line);
    return g_strdup_printf(strchr(here->file, ' ') ? "'%s':%" G_GINT64_FORMAT
                                                   : "%s:%" G_GINT64_FORMAT,
                           here->file, line);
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

// Commas part them if there are any; else spaces do.
static json_t *split_expressions(const char *text)
{
    const char *separators = text[measure_item(text, ",")] ? "," : " \t";
    json_t *list = json_array();
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = measure_item(text, separators);
        g_autofree char *item = g_strstrip(g_strndup(text, length)),
                        *expression = rk_expression_rewrite(item);
        if (*expression) {
            json_array_append_new(list, json_string(expression));
        }
    }
    return list;
}

static json_t *describe(const RkCall *call, GError **error)
{
    // A condition in Python may have an `if` of its own.
    g_autoptr(GRegex) word_if = g_regex_new("(?:^|\\s+)if(?:\\s+|(?=\\())", 0, 0, NULL);
    g_auto(GStrv) parts = g_regex_split_full(word_if, call->arguments, -1, 0, 0, 2, NULL);
    bool traces = g_str_equal(call->name, "trace"),
         breaks = traces || rk_text_matches(call->name, "break tbreak");
    const char *what = parts[0] ? parts[0] : "", *expressions = "";
    g_autofree char *place = traces ? rk_take_word(what, &expressions) : g_strdup(what);
    g_autofree char *location =
        breaks ? resolve_location(call, place, error) : rk_expression_rewrite(place);
    g_autofree char *condition = parts[0] && parts[1] ? rk_expression_rewrite(parts[1]) : NULL;
    return location ? json_pack("{s:i, s:s, s:s, s:s*, s:b, s:o*}", "number",
                                call->debugger->last_breakpoint + 1, "kind",
                                breaks ? "break" : call->name, "location", location, "condition",
                                condition, "temporary", g_str_equal(call->name, "tbreak"), "trace",
                                traces ? split_expressions(expressions) : NULL)
                    : NULL;
}

static bool run_break(const RkCall *call, GError **error)
{
    RkDebugger *debugger = call->debugger;
    RkBreakpoint breakpoint = {describe(call, error)};
    if (!breakpoint.description) {
        return false;
    }
    g_autoptr(RkSelection) live = rk_selection_in(call->ranks, "stopped running");
    rk_debugger_plant(debugger, &breakpoint, live, call->reply->answers);
    bool is_set = live->len == 0;
    RK_FOREACH (const RkAnswer, answer, call->reply->answers->items) {
        is_set |= !answer->error;
    }
    if (!is_set) {
        json_decref(breakpoint.description);
        return true;
    }
    if (live->len == 0) {
        breakpoint.advice = rk_text_intern_printf("Breakpoint %d will be set when the job starts.",
                                                  number_of(&breakpoint));
        rk_debugger_say(call->reply->answers, NULL, false, "%s", breakpoint.advice);
    }
    breakpoint.is_placed |= !breakpoint.advice; // A watchpoint has no place to tell of.
    debugger->last_breakpoint++;
    breakpoint.ranks = call->is_everywhere ? NULL : rk_selection_copy(call->ranks);
    g_ptr_array_add(debugger->breakpoints, g_memdup2(&breakpoint, sizeof breakpoint));
    return true;
}

static void change(const RkCall *call, const RkBreakpoint *breakpoint, const char *value)
{
    g_autoptr(RkSelection) all = rk_selection_new_whole(call->debugger->apps);
    rk_debugger_steer(call->debugger, g_str_equal(call->name, "ignore") ? call->ranks : all,
                      json_pack("{s:s, s:i, s:s, s:s}", "op", "change", "number",
                                number_of(breakpoint), "text", call->name, "argument", value),
                      call->reply->answers);
}

// With an empty @text, all.
static GPtrArray *find_breakpoints(const RkDebugger *debugger, const char *text, GError **error)
{
    g_autofree char *list = g_strdelimit(g_strdup(text), " ", ',');
    g_autoptr(RkRankSet) numbers = rk_rank_set_parse(list, RK_MAX_RANKS, NULL);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    RK_FOREACH (RkBreakpoint, breakpoint, debugger->breakpoints) {
        if (numbers && (!*text || rk_rank_set_contains(numbers, number_of(breakpoint)))) {
            g_ptr_array_add(found, breakpoint);
        }
    }
    if (*text && found->len == 0) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "there is no breakpoint %s; `info break` lists them", text);
        return NULL;
    }
    return g_steal_pointer(&found);
}

// Serves enable, disable and delete.
static bool run_switch(const RkCall *call, GError **error)
{
    g_autoptr(GPtrArray) breakpoints = find_breakpoints(call->debugger, call->arguments, error);
    for (size_t i = 0; breakpoints && i < breakpoints->len; i++) {
        RkBreakpoint *breakpoint = breakpoints->pdata[i];
        change(call, breakpoint, "");
        breakpoint->is_disabled = g_str_equal(call->name, "disable");
        if (g_str_equal(call->name, "delete")) {
            g_ptr_array_remove(call->debugger->breakpoints, breakpoint);
        }
    }
    return breakpoints != NULL;
}

static bool run_condition(const RkCall *call, GError **error)
{
    const char *text;
    g_autofree char *number = rk_take_word(call->arguments, &text),
                    *condition = rk_expression_rewrite(text);
    g_autoptr(GPtrArray) breakpoints = find_breakpoints(call->debugger, number, error);
    for (size_t i = 0; breakpoints && i < breakpoints->len; i++) {
        const RkBreakpoint *breakpoint = breakpoints->pdata[i];
        change(call, breakpoint, condition);
        if (call->reply->answers->items->len == 0) {
            json_object_set_new(breakpoint->description, "condition",
                                *condition ? json_string(condition) : json_null());
        }
    }
    return breakpoints != NULL;
}

static bool run_ignore(const RkCall *call, GError **error)
{
    const char *count;
    g_autofree char *number = rk_take_word(call->arguments, &count);
    if (!g_ascii_string_to_unsigned(count, 10, 0, G_MAXUINT32, NULL, NULL)) {
        return rk_fail(error, RK_ERROR_USAGE, "write: ignore NUMBER COUNT");
    }
    g_autoptr(GPtrArray) breakpoints = find_breakpoints(call->debugger, number, error);
    for (size_t i = 0; breakpoints && i < breakpoints->len; i++) {
        change(call, breakpoints->pdata[i], count);
        rk_debugger_say(call->reply->answers, call->ranks, false,
                        "Will ignore the next %s hits of breakpoint %d.", count,
                        number_of(breakpoints->pdata[i]));
    }
    return breakpoints != NULL;
}

static char *format_breakpoint(const RkBreakpoint *breakpoint)
{
    const json_t *description = breakpoint->description,
                 *trace = json_object_get(description, "trace");
    const char *condition = rk_message_text(description, "condition");
    const char *kind = trace ? "trace"
                       : json_is_true(json_object_get(description, "temporary"))
                           ? "tbreak"
                           : rk_message_text(description, "kind");
    const char *location = rk_message_text(description, "location");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%d  %s %s", number_of(breakpoint), kind,
                    *location == '/' ? rk_text_basename(location) : location);
    for (size_t i = 0; i < json_array_size(trace); i++) {
        g_string_append_printf(text, "%s %s", i ? "," : "",
                               json_string_value(json_array_get(trace, i)));
    }
    g_string_append_printf(text, "%s%s%s", condition ? " if " : "", condition ? condition : "",
                           breakpoint->is_disabled ? " (disabled)" : "");
    return g_string_free(text, false);
}

void rk_list_breakpoints(const RkCall *call)
{
    RkDebugger *debugger = call->debugger;
    g_autoptr(RkSelection) all = rk_selection_new_whole(debugger->apps),
                           live = rk_selection_in(all, "stopped running");
    for (size_t i = 0; i < debugger->breakpoints->len; i++) {
        const RkBreakpoint *breakpoint = debugger->breakpoints->pdata[i];
        g_autofree char *title = format_breakpoint(breakpoint);
        g_autoptr(RkAnswers) counts = rk_answers_new();
        rk_debugger_steer(debugger, live,
                          json_pack("{s:s, s:i}", "op", "count", "number", number_of(breakpoint)),
                          counts);
        RK_FOREACH (const RkAnswer, count, counts->items) {
            g_autofree char *text = g_strdup_printf("%s, %s", title, count->text);
            rk_answers_add(call->reply->answers,
                           &(RkAnswer){count->ranks, text, .app = count->app});
        }
        if (counts->items->len == 0) {
            rk_debugger_say(call->reply->answers, NULL, false, "%s, in no rank now", title);
        }
    }
    if (debugger->breakpoints->len == 0) {
        rk_debugger_say(call->reply->answers, NULL, false, "There are no breakpoints.");
    }
    call->reply->is_whole = true;
}

const RkDebugCommand rk_breakpoint_commands[] = {
    {"break", "b br", "[LOCATION] [if CONDITION]", "Stop at a function or FILE:LINE", run_break},
    {"tbreak", "tb", "[LOCATION] [if CONDITION]", "Stop there once in each rank", run_break},
    {"trace", "", "LOCATION EXPRESSION... [if CONDITION]", "Log values there, and go on", run_break,
     RK_NEEDS_ARGUMENTS},
    {"watch", "wa", "[-l] EXPRESSION [if CONDITION]", "Stop when a value changes", run_break,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"rwatch", "", "EXPRESSION", "Stop when it is read", run_break,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"awatch", "", "EXPRESSION", "Stop when it is read or written", run_break,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"catch", "", "throw | catch | ...", "Stop at a C++ exception, or another of gdb's events",
     run_break, RK_NEEDS_ARGUMENTS},
    {"condition", "cond", "NUMBER [CONDITION]", "Change or remove a breakpoint's condition",
     run_condition, RK_NEEDS_ARGUMENTS},
    {"ignore", "", "NUMBER COUNT", "Pass a breakpoint COUNT times in each rank", run_ignore,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"enable", "en", "[NUMBER...]", "Turn breakpoints on", run_switch},
    {"disable", "dis disa", "[NUMBER...]", "Turn breakpoints off", run_switch},
    {"delete", "d del", "[NUMBER...]", "Remove breakpoints", run_switch},
    {NULL},
};
