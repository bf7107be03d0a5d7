/* compare_commands.c: comparisons, decompositions and assertion scripts, in gdb4hpc's spelling. */
#include "front_end/commands/compare_commands.h"
#include "front_end/session/comparison_result.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/lockstep_run.h"
#include "front_end/session/requests.h"

#include <string.h>

// Its groups: a decomposition, a set, an expression, a file and a line.
#define OPERAND                                                                                    \
    "^(?:(\\$\\w+)\\{(?=\\$))?(\\$\\w+(?:\\{[^{}]*\\})?)::(?|\"(.+?)\"|(.+?))(?(1)\\}?)"           \
    "(?:@(?|\"([^\"]+)\"|([^\"@:]+)):(\\d+))?(?(1)\\}?)()$"

typedef struct {
    RkOperand operands[2];
    RkSelection *selections[2]; // They own the operands' ranks.
    char *expressions[2], *at[2];
} Equation;

static void equation_clear(Equation *equation)
{
    for (size_t side = 0; side < 2; side++) {
        g_clear_pointer(&equation->selections[side], g_array_unref);
        g_free(equation->expressions[side]);
        g_free(equation->at[side]);
    }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Equation, equation_clear)

static bool parse_side(const RkSession *session, char **parts, size_t side, Equation *equation,
                       GError **error)
{
    const RkLayout *layout = g_hash_table_lookup(session->comparing->layouts, parts[1]);
    if (*parts[1] && !layout) {
        return rk_fail(error, RK_ERROR_USAGE, "there is no decomposition %s", parts[1]);
    }
    RkSelection *ranks = equation->selections[side] =
        rk_selection_parse(parts[2], session->apps, session->sets, error);
    if (!ranks || ranks->len != 1) {
        return ranks &&
               rk_fail(error, RK_ERROR_USAGE, "%s must be ranks of one application", parts[2]);
    }
    const RkAppRanks *part = &g_array_index(ranks, RkAppRanks, 0);
    equation->expressions[side] = g_strdup(parts[3]);
    equation->operands[side] =
        (RkOperand){part->app, part->ranks, equation->expressions[side],
                    layout ? *layout : (RkLayout){0}, .threads = part->threads};
    equation->at[side] =
        *parts[4] ? g_strdup_printf(strchr(parts[4], ' ') ? "'%s':%s" : "%s:%s", parts[4], parts[5])
                  : NULL;
    return true;
}

static bool parse_equation(const RkSession *session, const char *text, const char *usage,
                           Equation *equation, GError **error)
{
    g_auto(GStrv) sides = g_regex_split_simple("\\s*(?<![!<>=])==?\\s*(?=\\$)", text, 0, 0);
    g_autoptr(GRegex) regex = g_regex_new(OPERAND, 0, 0, NULL);
    for (size_t side = 0; side < 2; side++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (g_strv_length(sides) != 2 || !g_regex_match(regex, sides[side], 0, &match)) {
            return rk_fail(error, RK_ERROR_USAGE, "write: %s", usage);
        }
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        if (!parse_side(session, parts, side, equation, error)) {
            return false;
        }
    }
    return true;
}

static bool run_compare(const RkInvocation *call, GError **error)
{
    g_auto(Equation) equation = {0};
    return parse_equation(call->session, call->arguments, "compare $a::x == $b::x", &equation,
                          error) &&
           rk_compare_now(equation.operands, call->session->comparing->tolerance,
                          call->reply->answers, &call->reply->has_failed, error);
}

static bool name_layout(RkComparisonState *comparing, const char *name, RkLayout layout)
{
    g_hash_table_insert(comparing->layouts, g_strdup(name), g_memdup2(&layout, sizeof layout));
    return true;
}

// Serves decomposition and build.
static bool run_define(const RkInvocation *call, GError **error)
{
    RkComparisonState *comparing = call->session->comparing;
    const char *rest;
    g_autofree char *name = rk_take_word(call->arguments, &rest);
    bool is_script = g_str_equal(call->name, "build");
    if (!g_regex_match_simple("^\\$\\w+$", name, 0, 0) || (is_script && *rest) ||
        rk_apps_find(call->session->apps, name + 1)) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "write: %s $NAME, with a name that no application has", call->name);
    }
    if (*rest) {
        RkLayout layout;
        return rk_layout_parse(rest, &layout, error) && name_layout(comparing, name, layout);
    }
    if (is_script) {
        g_hash_table_insert(comparing->scripts, g_strdup(name),
                            comparing->script = rk_lockstep_new());
    }
    comparing->open = g_steal_pointer(&name);
    return true;
}

static bool add_assertion(const RkInvocation *call, const char *text, GError **error)
{
    static const char usage[] = "assert $a::x@\"FILE\":LINE == $b::x@\"FILE\":LINE";
    RkLockstep *script = call->session->comparing->script;
    g_auto(Equation) equation = {0};
    if (!parse_equation(call->session, text, usage, &equation, error)) {
        return false;
    }
    RkAssertion assertion = {0};
    for (size_t side = 0; side < 2; side++) {
        const RkOperand *operand = &equation.operands[side];
        if (!equation.at[side]) {
            return rk_fail(error, RK_ERROR_USAGE, "write: %s", usage);
        }
        if (rk_rank_set_count(operand->ranks) < operand->app->size || operand->threads ||
            operand->app == equation.operands[!side].app ||
            (script->assertions->len > 0 && script->apps[side] != operand->app)) {
            return rk_fail(error, RK_ERROR_USAGE,
                           "a script compares two whole applications, each always on its own side");
        }
        script->apps[side] = operand->app;
        assertion.at[side] = equation.at[side];
        assertion.expression[side] = operand->expression;
        assertion.layout[side] = operand->layout;
    }
    rk_lockstep_add_assertion(script, assertion);
    return true;
}

static bool take_script_line(const RkInvocation *call, const char *word, const char *rest,
                             GError **error)
{
    const char *value;
    g_autofree char *setting = rk_take_word(rest, &value);
    if (g_str_equal(word, "set") && rk_text_matches(setting, "halt stop") &&
        rk_text_matches(value, "on off")) {
        call->session->comparing->script->goes_on = g_str_equal(value, "off");
        return true;
    }
    return g_str_equal(word, "assert") ? add_assertion(call, rest, error)
           : g_str_equal(word, "set") && g_str_equal(setting, "error")
               ? rk_set_tolerance(call, value, error)
               : rk_fail(error, RK_ERROR_USAGE,
                         "a script takes `assert`, `set halt on|off`, `set error` and `end`");
}

bool rk_comparison_state_take_line(const RkInvocation *call, GError **error)
{
    static const char *const clauses[RK_N_CLAUSES] = {"dimension", "distribute", "proc_grid",
                                                      "dim_order"};
    RkComparisonState *comparing = call->session->comparing;
    const char *rest;
    g_autofree char *word = rk_take_word(call->arguments, &rest);
    if (g_str_equal(word, "end")) {
        RkLayout layout;
        bool ok =
            comparing->script || (rk_layout_parse_clauses(comparing->clauses, &layout, error) &&
                                  name_layout(comparing, comparing->open, layout));
        rk_comparison_state_close_block(comparing);
        return ok;
    }
    if (comparing->script) {
        return take_script_line(call, word, rest, error);
    }
    for (size_t i = 0; i < RK_N_CLAUSES; i++) {
        if (g_str_equal(word, clauses[i])) {
            g_free(comparing->clauses[i]);
            comparing->clauses[i] = g_strdup(rest);
            return true;
        }
    }
    return rk_fail(
        error, RK_ERROR_USAGE,
        "a decomposition takes `dimension`, `distribute`, `proc_grid`, `dim_order` and `end`");
}

bool rk_set_tolerance(const RkInvocation *call, const char *words, GError **error)
{
    RkTolerance *tolerance = &call->session->comparing->tolerance;
    const char *rest;
    g_autofree char *kind = rk_take_word(words, &rest);
    return rk_tolerance_parse(
        rk_text_matches(kind, "absolute relative") ? rest : words,
        g_str_equal(kind, "relative") ? &tolerance->relative : &tolerance->absolute, error);
}

bool rk_is_script(const RkSession *session, const char *name)
{
    return g_hash_table_contains(session->comparing->scripts, name);
}

static RkLockstep *find_script(const RkInvocation *call, const char *name, GError **error)
{
    RkLockstep *script = g_hash_table_lookup(call->session->comparing->scripts, name);
    if (!script || script->assertions->len == 0) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "there is no script '%s' with assertions; `build` makes one", name);
        return NULL;
    }
    return script;
}

bool rk_start_script(const RkInvocation *call, GError **error)
{
    RkLockstep *script = find_script(call, call->arguments, error);
    if (!script) {
        return false;
    }
    script->tolerance = call->session->comparing->tolerance;
    script->timeout_us = call->is_batch ? call->session->options.timeout_us : 0;
    if (!rk_lockstep_run(script, call->session, error)) {
        return false;
    }
    call->reply->has_failed |= !rk_lockstep_reply(script, call->reply->answers);
    return true;
}

bool rk_show_script(const RkInvocation *call, const char *words, GError **error)
{
    g_autofree char *name = rk_take_word(words, &(const char *){NULL});
    const RkLockstep *script = find_script(call, name, error);
    for (size_t i = 0; script && i < script->assertions->len; i++) {
        g_autofree char *line =
            rk_assertion_format_counts(rk_assertion_at(script->assertions, i), i + 1);
        rk_session_say(call->reply->answers, NULL, false, "%s", line);
    }
    return script != NULL;
}

const RkDebugCommand rk_compare_commands[] = {
    {"compare", "", "$a::x == $b::x", "Compare two values; $d{$a::x} takes the decomposition $d",
     run_compare, RK_NEEDS_APP | RK_NEEDS_ARGUMENTS | RK_HAS_OWN_SCOPES},
    {"decomposition", "", "$NAME [LAYOUT]",
     "Say how an array is spread over ranks, as in 100/4+1,12", run_define, RK_NEEDS_ARGUMENTS},
    {"build", "", "$NAME", "Begin a script of `assert` lines, up to `end`; `start $NAME` runs it",
     run_define, RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {NULL},
};
