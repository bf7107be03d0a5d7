#include "front_end/session/breakpoint_commands.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/expressions.h"
#include "front_end/session/gdb_commands.h"
#include "front_end/session/saved_breakpoints.h"
#include "front_end/session/starting.h"
#include "node/gdb/command_table.h"

#include <string.h>

enum {
    MAX_RBREAK_FUNCTIONS = 1000,
};

static int number_of(const RkBreakpoint *breakpoint)
{
    return (int)rk_message_number(breakpoint->description, "number");
}

// A breakpoint is one place in the whole job, wherever each rank happens to be.
static char *resolve_location(const RkInvocation *call, const char *location, GError **error)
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

// A location is one word, but for a file's name in quotes.
static char *take_location(const char *text, const char **rest)
{
    const char *closing_quote = *text == '\'' ? strchr(text + 1, '\'') : NULL;
    g_autofree char *end = rk_take_word(closing_quote ? closing_quote : text, rest);
    return g_strndup(text, (closing_quote ? closing_quote - text : 0) + strlen(end));
}

// Sets @values to what a tracepoint logs, or for other commands to NULL. Returns the rest of @text.
static char *take_traced_values(const char *command, const char *text, json_t **values,
                                GError **error)
{
    *values = NULL;
    if (g_str_equal(command, "trace")) {
        const char *expressions;
        char *location = take_location(text, &expressions);
        *values = split_expressions(expressions);
        return location;
    }
    if (!g_str_equal(command, "dprintf")) {
        return g_strdup(text);
    }
    g_auto(GStrv) parts = g_regex_split_simple("^(.*?)\\s*,\\s*(?=\")", text, 0, 0);
    if (g_strv_length(parts) != 3) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "write: dprintf LOCATION,\"FORMAT\",EXPRESSION...");
        return NULL;
    }
    *values = json_pack("[s]", parts[2]);
    return g_strdup(parts[1]);
}

static json_t *describe(const RkInvocation *call, GError **error)
{
    // A condition in Python may have an `if` of its own, and so may a text in quotes.
    g_autoptr(GRegex) word_if = g_regex_new(
        "\"(?:\\\\.|[^\"\\\\])*\"(*SKIP)(*FAIL)|(?:^|\\s+)if(?:\\s+|(?=\\())", 0, 0, NULL);
    g_auto(GStrv) parts = g_regex_split_full(word_if, call->arguments, -1, 0, 0, 2, NULL);
    g_autoptr(json_t) values = NULL;
    g_autofree char *place =
        take_traced_values(call->name, parts[0] ? parts[0] : "", &values, error);
    bool breaks = values || rk_text_matches(call->name, "break tbreak");
    g_autofree char *location = !place   ? NULL
                                : breaks ? resolve_location(call, place, error)
                                         : rk_expression_rewrite(place);
    g_autofree char *condition = parts[0] && parts[1] ? rk_expression_rewrite(parts[1]) : NULL;
    const char *kind = breaks ? "break" : g_str_equal(call->name, "tcatch") ? "catch" : call->name;
    return location ? json_pack("{s:i, s:s, s:s, s:s*, s:b, s:O*, s:b}", "number",
                                call->session->last_breakpoint + 1, "kind", kind, "location",
                                location, "condition", condition, "temporary",
                                rk_text_matches(call->name, "tbreak tcatch"), "trace", values,
                                "formatted", g_str_equal(call->name, "dprintf"))
                    : NULL;
}

static bool run_break(const RkInvocation *call, GError **error)
{
    RkSession *session = call->session;
    RkBreakpoint breakpoint = {describe(call, error)};
    if (!breakpoint.description) {
        return false;
    }
    g_autoptr(RkSelection) live = rk_selection_in(call->ranks, "stopped running");
    rk_session_plant(session, &breakpoint, live, call->reply->answers);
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
        rk_session_say(call->reply->answers, NULL, false, "%s", breakpoint.advice);
    }
    breakpoint.is_placed |= !breakpoint.advice; // A watchpoint has no place to tell of.
    session->bpnum = ++session->last_breakpoint;
    breakpoint.ranks = call->is_everywhere ? NULL : rk_selection_copy(call->ranks);
    g_ptr_array_add(session->breakpoints, g_memdup2(&breakpoint, sizeof breakpoint));
    return true;
}

static bool run_rbreak(const RkInvocation *call, GError **error)
{
    g_autoptr(RkSelection) live = rk_selection_in(call->ranks, "stopped running");
    g_autoptr(RkAnswers) functions = rk_answers_new();
    rk_session_steer(call->session, live,
                     json_pack("{s:s, s:s}", "op", "functions", "text", call->arguments),
                     functions);
    if (functions->items->len == 0 || functions->items->len > MAX_RBREAK_FUNCTIONS) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "%u functions with debug information match, and 1 to %d must; `info "
                       "functions REGEX` lists them",
                       functions->items->len, MAX_RBREAK_FUNCTIONS);
    }
    g_autoptr(GHashTable) done = g_hash_table_new(g_str_hash, g_str_equal);
    RK_FOREACH (const RkAnswer, function, functions->items) {
        g_auto(RkReply) reply = {rk_answers_new()};
        RkInvocation one = *call;
        one.name = "break";
        one.arguments = function->text;
        one.reply = &reply;
        if (function->error) {
            rk_answers_add(reply.answers, function);
        } else if (g_hash_table_add(done, function->text) && !run_break(&one, error)) {
            return false;
        }
        rk_answers_add_all(call->reply->answers, reply.answers);
    }
    return true;
}

// With no @ranks, in all.
static void change(const RkInvocation *call, const RkBreakpoint *breakpoint,
                   const RkSelection *ranks, const char *how, const char *value)
{
    g_autoptr(RkSelection) all = rk_selection_new_whole(call->session->apps);
    rk_session_steer(call->session, ranks ? ranks : all,
                     json_pack("{s:s, s:i, s:s, s:s}", "op", "change", "number",
                               number_of(breakpoint), "text", how, "argument", value),
                     call->reply->answers);
}

// With an empty @text, all.
static GPtrArray *find_breakpoints(const RkSession *session, const char *text, GError **error)
{
    g_autofree char *list = g_str_equal(text, "$bpnum") ? g_strdup_printf("%u", session->bpnum)
                                                        : g_strdelimit(g_strdup(text), " ", ',');
    g_autoptr(RkRankSet) numbers = rk_rank_set_parse(list, RK_MAX_RANKS, NULL);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    RK_FOREACH (RkBreakpoint, breakpoint, session->breakpoints) {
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

// With a scope, the other ranks keep the breakpoint.
static void delete_breakpoint(const RkInvocation *call, RkBreakpoint *breakpoint)
{
    g_autoptr(RkSelection) all = rk_selection_new_whole(call->session->apps);
    const RkSelection *ranks = call->has_scope ? call->ranks : all;
    change(call, breakpoint, ranks, "delete", "");
    g_autoptr(RkSelection) rest =
        rk_selection_subtract(breakpoint->ranks ? breakpoint->ranks : all, ranks);
    if (call->has_scope && rest->len > 0) {
        g_clear_pointer(&breakpoint->ranks, g_array_unref);
        breakpoint->ranks = g_steal_pointer(&rest);
    } else {
        g_ptr_array_remove(call->session->breakpoints, breakpoint);
    }
}

// A breakpoint has one condition and one switch for all of its ranks.
static bool check_scope(const RkInvocation *call, const GPtrArray *breakpoints, GError **error)
{
    g_autoptr(RkSelection) all = rk_selection_new_whole(call->session->apps);
    RK_FOREACH (const RkBreakpoint, breakpoint, breakpoints) {
        g_autoptr(RkSelection) others =
            rk_selection_subtract(breakpoint->ranks ? breakpoint->ranks : all, call->ranks);
        if (call->has_scope && others->len > 0) {
            return rk_fail(error, RK_ERROR_USAGE,
                           "`%s` is for all ranks of breakpoint %d; `delete SET::%d` takes some "
                           "out, and a condition can test $rank",
                           call->name, number_of(breakpoint), number_of(breakpoint));
        }
    }
    return true;
}

// Serves enable, disable and delete.
static bool run_switch(const RkInvocation *call, GError **error)
{
    g_autofree char *line = g_strjoin(" ", call->name, call->arguments, NULL);
    if (!g_str_equal(rk_gdb_command_parse(line).name, call->name)) {
        return rk_pass_to_gdb(call, line, error);
    }
    bool deletes = g_str_equal(call->name, "delete");
    g_autoptr(GPtrArray) breakpoints = find_breakpoints(call->session, call->arguments, error);
    if (!breakpoints || (!deletes && !check_scope(call, breakpoints, error))) {
        return false;
    }
    RK_FOREACH (RkBreakpoint, breakpoint, breakpoints) {
        if (deletes) {
            delete_breakpoint(call, breakpoint);
        } else {
            change(call, breakpoint, NULL, call->name, "");
            breakpoint->is_disabled = g_str_equal(call->name, "disable");
        }
    }
    return true;
}

static bool is_at(const RkBreakpoint *breakpoint, const char *location)
{
    const char *written = rk_message_text(breakpoint->description, "location");
    g_autofree char *place =
        breakpoint->file ? g_strdup_printf("%s:%u", breakpoint->file, breakpoint->line) : NULL;
    return rk_text_matches(rk_message_text(breakpoint->description, "kind"), "break") &&
           (g_str_equal(written, location) || g_strcmp0(place, rk_text_basename(location)) == 0);
}

static bool run_clear(const RkInvocation *call, GError **error)
{
    g_autofree char *location = resolve_location(call, call->arguments, error);
    g_autoptr(GPtrArray) all = find_breakpoints(call->session, "", NULL);
    for (size_t i = 0; location && i < all->len; i++) {
        if (is_at(all->pdata[i], location)) {
            rk_session_say(call->reply->answers, NULL, false, "Deleted breakpoint %d.",
                           number_of(all->pdata[i]));
            delete_breakpoint(call, all->pdata[i]);
        }
    }
    return location && (call->reply->answers->items->len > 0 ||
                        rk_fail(error, RK_ERROR_USAGE,
                                "no breakpoint is at %s; `info break` lists them", location));
}

static bool run_condition(const RkInvocation *call, GError **error)
{
    const char *text;
    g_autofree char *number = rk_take_word(call->arguments, &text),
                    *condition = rk_expression_rewrite(text);
    g_autoptr(GPtrArray) breakpoints = find_breakpoints(call->session, number, error);
    if (!breakpoints || !check_scope(call, breakpoints, error)) {
        return false;
    }
    RK_FOREACH (const RkBreakpoint, breakpoint, breakpoints) {
        change(call, breakpoint, NULL, "condition", condition);
        if (call->reply->answers->items->len == 0) {
            json_object_set_new(breakpoint->description, "condition",
                                *condition ? json_string(condition) : json_null());
        }
    }
    return true;
}

static bool run_ignore(const RkInvocation *call, GError **error)
{
    const char *count;
    g_autofree char *number = rk_take_word(call->arguments, &count);
    if (!g_ascii_string_to_unsigned(count, 10, 0, G_MAXUINT32, NULL, NULL)) {
        return rk_fail(error, RK_ERROR_USAGE, "write: ignore NUMBER COUNT");
    }
    g_autoptr(GPtrArray) breakpoints = find_breakpoints(call->session, number, error);
    for (size_t i = 0; breakpoints && i < breakpoints->len; i++) {
        change(call, breakpoints->pdata[i], call->ranks, "ignore", count);
        rk_session_say(call->reply->answers, call->ranks, false,
                       "Will ignore the next %s hits of breakpoint %d.", count,
                       number_of(breakpoints->pdata[i]));
    }
    return breakpoints != NULL;
}

static bool is_formatted(const RkBreakpoint *breakpoint)
{
    return json_is_true(json_object_get(breakpoint->description, "formatted"));
}

const char *rk_breakpoint_command_name(const RkBreakpoint *breakpoint)
{
    const char *kind = rk_message_text(breakpoint->description, "kind");
    if (json_is_true(json_object_get(breakpoint->description, "temporary"))) {
        return g_str_equal(kind, "catch") ? "tcatch" : "tbreak";
    }
    return is_formatted(breakpoint)                            ? "dprintf"
           : json_object_get(breakpoint->description, "trace") ? "trace"
                                                               : kind;
}

char *rk_breakpoint_format_arguments(const RkBreakpoint *breakpoint, bool is_exact)
{
    const json_t *trace = json_object_get(breakpoint->description, "trace");
    const char *condition = rk_message_text(breakpoint->description, "condition"),
               *location = rk_message_text(breakpoint->description, "location");
    GString *text =
        g_string_new(*location == '/' && !is_exact ? rk_text_basename(location) : location);
    for (size_t i = 0; i < json_array_size(trace); i++) {
        g_string_append_printf(text, "%s %s", i || is_formatted(breakpoint) ? "," : "",
                               json_string_value(json_array_get(trace, i)));
    }
    // Without any comma, the spaces in an expression would part it.
    if (is_exact && json_array_size(trace) == 1 && !is_formatted(breakpoint)) {
        g_string_append_c(text, ',');
    }
    if (condition) {
        g_string_append_printf(text, " if %s", condition);
    }
    return g_string_free(text, false);
}

bool rk_list_breakpoints(const RkInvocation *call, const char *numbers, GError **error)
{
    RkSession *session = call->session;
    g_autoptr(GPtrArray) breakpoints = find_breakpoints(session, numbers, error);
    if (!breakpoints) {
        return false;
    }
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps),
                           live = rk_selection_in(all, "stopped running");
    RK_FOREACH (const RkBreakpoint, breakpoint, breakpoints) {
        g_autofree char *arguments = rk_breakpoint_format_arguments(breakpoint, false);
        g_autofree char *title = g_strdup_printf("%d  %s %s%s", number_of(breakpoint),
                                                 rk_breakpoint_command_name(breakpoint), arguments,
                                                 breakpoint->is_disabled ? " (disabled)" : "");
        g_autoptr(RkAnswers) counts = rk_answers_new();
        rk_session_steer(session, live,
                         json_pack("{s:s, s:i}", "op", "count", "number", number_of(breakpoint)),
                         counts);
        RK_FOREACH (const RkAnswer, count, counts->items) {
            g_autofree char *text = g_strdup_printf("%s, %s", title, count->text);
            rk_answers_add(call->reply->answers,
                           &(RkAnswer){count->ranks, text, .app = count->app});
        }
        if (counts->items->len == 0) {
            rk_session_say(call->reply->answers, NULL, false, "%s, in no rank now", title);
        }
    }
    if (session->breakpoints->len == 0) {
        rk_session_say(call->reply->answers, NULL, false, "There are no breakpoints.");
    }
    return call->reply->is_whole = true;
}

const RkDebugCommand rk_breakpoint_commands[] = {
    {"break", "b br", "[LOCATION] [if CONDITION]", "Stop at a function or FILE:LINE", run_break,
     RK_SETS_BPNUM},
    {"tbreak", "tb", "[LOCATION] [if CONDITION]", "Stop there once in each rank", run_break,
     RK_SETS_BPNUM},
    {"trace", "", "LOCATION EXPRESSION... [if CONDITION]", "Log values there, and go on", run_break,
     RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"dprintf", "", "LOCATION,\"FORMAT\",EXPRESSION... [if CONDITION]",
     "Log a text there as printf does, and go on", run_break, RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"rbreak", "", "[FILE:]REGEX", "Stop at each function that matches", run_rbreak,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"watch", "wa", "[-l] EXPRESSION [if CONDITION]", "Stop when a value changes", run_break,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"rwatch", "", "EXPRESSION", "Stop when it is read", run_break,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"awatch", "", "EXPRESSION", "Stop when it is read or written", run_break,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"catch", "", "throw | catch | ...", "Stop at a C++ exception, or another of gdb's events",
     run_break, RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"tcatch", "", "throw | catch | ...", "Stop there once in each rank", run_break,
     RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"condition", "cond", "NUMBER [CONDITION]", "Change or remove a breakpoint's condition",
     run_condition, RK_NEEDS_ARGUMENTS},
    {"ignore", "", "NUMBER COUNT", "Pass a breakpoint COUNT times in each rank", run_ignore,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"enable", "en", "[NUMBER...]", "Turn breakpoints on", run_switch},
    {"disable", "dis disa", "[NUMBER...]", "Turn breakpoints off", run_switch},
    {"delete", "d del", "[NUMBER...]", "Remove breakpoints; after SET::, from those ranks only",
     run_switch},
    {"clear", "cl", "[LOCATION]", "Remove the breakpoints at a place", run_clear},
    {"save", "", "breakpoints FILE | tracepoints FILE",
     "Write them to a file that `source` and -x read", rk_run_save, RK_NEEDS_ARGUMENTS},
    {NULL},
};
