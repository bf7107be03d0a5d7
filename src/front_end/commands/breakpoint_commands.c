#include "front_end/commands/breakpoint_commands.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/answer_facts.h"
#include "front_end/commands/block_lines.h"
#include "front_end/commands/breakpoint_syntax.h"
#include "front_end/commands/gdb_commands.h"
#include "front_end/commands/language_commands.h"
#include "front_end/commands/saved_session.h"
#include "front_end/session/job_breakpoints.h"
#include "front_end/session/rank_variables.h"
#include "front_end/session/requests.h"
#include "front_end/session/sets.h"
#include "node/gdb/command_table.h"

#include <string.h>

enum {
    MAX_RBREAK_FUNCTIONS = 1000,
};

static void add_breakpoint(const RkInvocation *call, const RkBreakpointSpec *spec)
{
    rk_session_add_breakpoints(call->session, spec, call->is_everywhere ? NULL : call->ranks,
                               call->reply->answers);
}

static bool run_break(const RkInvocation *call, GError **error)
{
    RkBreakpointSpec spec = {0};
    bool ok = rk_parse_breakpoint(call, &spec, error);
    if (ok) {
        add_breakpoint(call, &spec);
    }
    rk_schema_clear(&rk_breakpoint_spec_schema, &spec);
    return ok;
}

// @pattern is "[FILE:]REGEX". Two colons are C++'s, and part of the REGEX.
static RkAnswers *list_functions(const RkInvocation *call, const char *pattern)
{
    const char *colon = strchr(pattern, ':');
    bool has_file = colon && colon[1] != ':';
    g_autofree char *file = has_file ? g_strndup(pattern, colon - pattern) : NULL;
    g_autoptr(RkSelection) live = rk_selection_in_state(call->ranks, RK_IS_LIVE);
    RkAnswers *functions = rk_answers_new();
    rk_session_ask(call->session, live, &rk_list_functions_schema,
                   &(RkListFunctions){file, (char *)(has_file ? colon + 1 : pattern)}, functions);
    return functions;
}

static bool run_rbreak(const RkInvocation *call, GError **error)
{
    g_autoptr(RkAnswers) functions = list_functions(call, call->arguments);
    if (functions->items->len == 0 || functions->items->len > MAX_RBREAK_FUNCTIONS) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "%u functions with debug information match, and 1 to %d must; `info "
                       "functions REGEX` lists them",
                       functions->items->len, MAX_RBREAK_FUNCTIONS);
    }
    g_autoptr(GHashTable) done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RK_FOREACH (const RkAnswer, answer, functions->items) {
        const RkMatchingFunction *match = rk_answer_as(answer, &rk_matching_function_schema);
        char *location =
            match ? rk_breakpoint_location_in_file(match->file, match->function) : NULL;
        if (!match) {
            rk_answers_add(call->reply->answers, answer);
        } else if (g_hash_table_add(done, location)) {
            add_breakpoint(call, &(RkBreakpointSpec){.location = location});
        }
    }
    return true;
}

// Returns the numbers that the variable @name has in the ranks in focus, with commas between them.
static char *read_numbers(RkSession *session, const char *name)
{
    g_autoptr(RkSelection) focus = rk_session_focus(session);
    g_autoptr(GPtrArray) variables = rk_rank_variables_list(session, focus);
    GString *list = g_string_new(NULL);
    RK_FOREACH (const RkRankVariable, variable, variables) {
        if (g_str_equal(variable->name, name)) {
            g_string_append_printf(list, "%s%s", list->len ? "," : "", variable->value);
        }
    }
    return g_string_free(list, false);
}

// Returns the breakpoints whose numbers @text lists, or all if it is empty.
static GPtrArray *find_breakpoints(RkSession *session, const char *text, GError **error)
{
    g_autofree char *list = g_str_equal(text, "$bpnum") ? g_strdup_printf("%u", session->bpnum)
                            : *text == '$'              ? read_numbers(session, text)
                                                        : g_strdelimit(g_strdup(text), " ", ',');
    g_autoptr(RkRankSet) numbers = rk_rank_set_parse(list, RK_MAX_RANKS, NULL);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    RK_FOREACH (RkBreakpoint, breakpoint, session->breakpoints) {
        if (numbers && (!*text || rk_rank_set_contains(numbers, breakpoint->spec.number))) {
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

// Returns the ranks in which a breakpoint is to be switched or deleted: those of a scope, or those
// that run this line of a block. Otherwise NULL for all, whatever the focus is.
static const RkSelection *choose_ranks(const RkInvocation *call)
{
    const RkScriptState *script = call->session->script;
    bool is_for_some = call->has_scope || script->is_in_block || script->is_at_hit;
    return is_for_some && !call->is_everywhere ? call->ranks : NULL;
}

static void delete_breakpoint(const RkInvocation *call, RkBreakpoint *breakpoint)
{
    rk_session_delete_breakpoint(call->session, breakpoint, choose_ranks(call),
                                 call->reply->answers);
}

static void add_notice(const RkInvocation *call, RkBreakpointNotice notice)
{
    rk_selection_reply(NULL, &rk_breakpoint_notice_schema, &notice, call->reply->answers);
}

// A breakpoint's threads cannot be changed, and they share its counts.
static bool check_no_threads(const RkInvocation *call, GError **error)
{
    return !call->has_scope || rk_selection_check_whole(call->ranks, call->name, error);
}

// Fails if a scope or a branch leaves out ranks of @breakpoints, which share their condition and
// commands. Ranks reach a breakpoint one after another, so its commands may change those for all.
static bool check_scope(const RkInvocation *call, const GPtrArray *breakpoints, GError **error)
{
    const RkScriptState *script = call->session->script;
    bool is_in_branch = script->is_in_block && !script->is_at_hit && !call->is_for_focus;
    g_autoptr(RkSelection) all = rk_selection_new_whole(call->session->apps);
    RK_FOREACH (const RkBreakpoint, breakpoint, breakpoints) {
        g_autoptr(RkSelection) others =
            rk_selection_subtract(breakpoint->ranks ? breakpoint->ranks : all, call->ranks);
        if ((call->has_scope || is_in_branch) && others->len > 0) {
            return rk_fail(error, RK_ERROR_USAGE,
                           "`%s` is for all ranks of breakpoint %u; `delete SET::%u` takes some "
                           "out, and a condition can test $rank",
                           call->name, breakpoint->spec.number, breakpoint->spec.number);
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
    if (!breakpoints || !check_no_threads(call, error)) {
        return false;
    }
    RK_FOREACH (RkBreakpoint, breakpoint, breakpoints) {
        if (deletes) {
            delete_breakpoint(call, breakpoint);
        } else {
            rk_session_enable_breakpoint(call->session, breakpoint, choose_ranks(call),
                                         g_str_equal(call->name, "enable"), call->reply->answers);
        }
    }
    return true;
}

static bool is_at(const RkBreakpoint *breakpoint, const char *location)
{
    g_autofree char *place =
        breakpoint->file ? g_strdup_printf("%s:%u", breakpoint->file, breakpoint->line) : NULL;
    return rk_breakpoint_kind_is_in_code(breakpoint->spec.kind) &&
           (g_str_equal(breakpoint->spec.location, location) ||
            g_strcmp0(place, rk_text_basename(location)) == 0);
}

static bool run_clear(const RkInvocation *call, GError **error)
{
    g_autofree char *location = rk_resolve_breakpoint_location(call, call->arguments, error);
    g_autoptr(GPtrArray) all = find_breakpoints(call->session, "", NULL);
    RK_FOREACH (RkBreakpoint, breakpoint, all) {
        if (location && is_at(breakpoint, location)) {
            add_notice(call,
                       (RkBreakpointNotice){RK_BREAKPOINT_NOTICE_DELETED, breakpoint->spec.number});
            delete_breakpoint(call, breakpoint);
        }
    }
    return location && (call->reply->answers->items->len > 0 ||
                        rk_fail(error, RK_ERROR_USAGE,
                                "no breakpoint is at %s; `info break` lists them", location));
}

static bool run_condition(const RkInvocation *call, GError **error)
{
    const char *condition;
    g_autofree char *number = rk_take_word(call->arguments, &condition);
    g_autoptr(GPtrArray) breakpoints = find_breakpoints(call->session, number, error);
    if (!breakpoints || !check_no_threads(call, error) || !check_scope(call, breakpoints, error)) {
        return false;
    }
    RK_FOREACH (RkBreakpoint, breakpoint, breakpoints) {
        rk_session_set_condition(call->session, breakpoint, condition, call->reply->answers);
    }
    return true;
}

static bool run_ignore(const RkInvocation *call, GError **error)
{
    const char *rest;
    g_autofree char *number = rk_take_word(call->arguments, &rest);
    guint64 count;
    if (!g_ascii_string_to_unsigned(rest, 10, 0, G_MAXUINT32, &count, NULL)) {
        return rk_fail(error, RK_ERROR_USAGE, "write: ignore NUMBER COUNT");
    }
    if (!check_no_threads(call, error)) {
        return false;
    }
    g_autoptr(GPtrArray) breakpoints = find_breakpoints(call->session, number, error);
    for (size_t i = 0; breakpoints && i < breakpoints->len; i++) {
        rk_session_set_ignore_count(call->session, breakpoints->pdata[i], call->ranks, count,
                                    call->reply->answers);
    }
    return breakpoints != NULL;
}

static bool run_commands(const RkInvocation *call, GError **error)
{
    const RkScriptState *script = call->session->script;
    g_autofree char *last = script->last_set && script->last_set == call->session->bpnum
                                ? g_strdup_printf("%u-%u", script->first_set, script->last_set)
                                : g_strdup("$bpnum");
    g_autoptr(GPtrArray) breakpoints =
        rk_check_body(call, error)
            ? find_breakpoints(call->session, *call->arguments ? call->arguments : last, error)
            : NULL;
    if (!breakpoints || !check_scope(call, breakpoints, error)) {
        return false;
    }
    RK_FOREACH (const RkBreakpoint, breakpoint, breakpoints) {
        if (rk_breakpoint_kind_is_tracepoint(breakpoint->spec.kind)) {
            return rk_fail(error, RK_ERROR_USAGE,
                           "tracepoint %u does not stop, and so runs no commands; use `break`",
                           breakpoint->spec.number);
        }
    }
    RK_FOREACH (RkBreakpoint, breakpoint, breakpoints) {
        g_strfreev(breakpoint->commands);
        breakpoint->commands = *call->body ? g_strdupv(call->body) : NULL;
    }
    return true;
}

static void list_breakpoint(const RkInvocation *call, const RkBreakpoint *breakpoint)
{
    g_autoptr(RkAnswers) counts = rk_session_count_hits(call->session, breakpoint->spec.number);
    RkBreakpointListing listing = {breakpoint->spec, breakpoint->is_disabled};
    g_autoptr(GString) commands = g_string_new(NULL);
    if (breakpoint->commands) {
        rk_block_lines_format(breakpoint->commands, 3, commands);
        listing.commands = g_strchomp(commands->str);
    }
    if (counts->items->len == 0) {
        rk_selection_reply(NULL, &rk_breakpoint_listing_schema, &listing, call->reply->answers);
    }
    RK_FOREACH (const RkAnswer, answer, counts->items) {
        listing.count = (RkHitCount *)rk_answer_as(answer, &rk_hit_count_schema);
        if (!listing.count) {
            rk_answers_add(call->reply->answers, answer);
            continue;
        }
        g_autoptr(RkSelection) ranks = rk_selection_new();
        rk_selection_add(ranks, rk_apps_find(call->session->apps, answer->app), answer->ranks);
        g_autoptr(RkSelection) off = rk_selection_intersect(ranks, breakpoint->off_in),
                               others = rk_selection_subtract(ranks, off);
        RkBreakpointListing disabled = listing;
        disabled.is_disabled = true;
        rk_selection_reply(others, &rk_breakpoint_listing_schema, &listing, call->reply->answers);
        rk_selection_reply(off, &rk_breakpoint_listing_schema, &disabled, call->reply->answers);
    }
}

bool rk_list_breakpoints(const RkInvocation *call, const char *numbers, GError **error)
{
    g_autoptr(GPtrArray) breakpoints = find_breakpoints(call->session, numbers, error);
    if (!breakpoints) {
        return false;
    }
    RK_FOREACH (const RkBreakpoint, breakpoint, breakpoints) {
        list_breakpoint(call, breakpoint);
    }
    RK_FOREACH (const RkBreakpoint, breakpoint, breakpoints) {
        g_autoptr(RkAnswers) paths = rk_session_find_paths(call->session, breakpoint->spec.number);
        rk_answers_add_all(call->reply->answers, paths);
    }
    if (call->session->breakpoints->len == 0) {
        add_notice(call, (RkBreakpointNotice){RK_BREAKPOINT_NOTICE_NONE_SET});
    }
    return call->reply->is_whole = true;
}

const RkDebugCommand rk_breakpoint_commands[] = {
    {"break", "b br", "[LOCATION] [thread THREADS] [if CONDITION]",
     "Stop at a function or FILE:LINE", run_break, RK_SETS_BPNUM},
    {"tbreak", "tb", "[LOCATION] [thread THREADS] [if CONDITION]", "Stop there once in each rank",
     run_break, RK_SETS_BPNUM},
    {"trace", "", "LOCATION EXPRESSION... [thread THREADS] [if CONDITION]",
     "Log values there, and go on", run_break, RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"dprintf", "", "LOCATION,\"FORMAT\",EXPRESSION... [thread THREADS] [if CONDITION]",
     "Log a text there as printf does, and go on", run_break, RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"rbreak", "", "[FILE:]REGEX", "Stop at each function that matches", run_rbreak,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"watch", "wa", "[-l] EXPRESSION [thread THREADS] [if CONDITION]", "Stop when a value changes",
     run_break, RK_NEEDS_APP | RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"rwatch", "", "EXPRESSION", "Stop when it is read", run_break,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"awatch", "", "EXPRESSION", "Stop when it is read or written", run_break,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"catch", "", "nan | fpe | exception [-all] [TYPE] | throw | ...",
     "Stop where a NaN is made (fpe: or an infinity), where Python raises an exception, at a C++ "
     "exception, or another of gdb's events",
     run_break, RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"tcatch", "", "nan | fpe | exception [-all] [TYPE] | throw | ...",
     "Stop there once in each rank", run_break, RK_NEEDS_ARGUMENTS | RK_SETS_BPNUM},
    {"condition", "cond", "NUMBER [CONDITION]", "Change or remove a breakpoint's condition",
     run_condition, RK_NEEDS_ARGUMENTS},
    {"commands", "", "[NUMBER...]",
     "Run the lines up to `end` in each rank that stops there; `silent` first hides the stop",
     run_commands, RK_HAS_BODY},
    {"ignore", "", "NUMBER COUNT", "Pass a breakpoint COUNT times in each rank", run_ignore,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"enable", "en", "[NUMBER...]", "Turn breakpoints on; after SET::, in those ranks only",
     run_switch},
    {"disable", "dis disa", "[NUMBER...]", "Turn breakpoints off; after SET::, in those ranks only",
     run_switch},
    {"delete", "d del", "[NUMBER...]", "Remove breakpoints; after SET::, from those ranks only",
     run_switch},
    {"clear", "cl", "[LOCATION]", "Remove the breakpoints at a place", run_clear},
    {"save", "", "session FILE | breakpoints FILE | tracepoints FILE",
     "Write the whole session, or only those, to a file that `source` and -x read", rk_run_save,
     RK_NEEDS_ARGUMENTS},
    {NULL},
};
