/* compare_commands.c: comparisons, decompositions and assertion scripts, in gdb4hpc's spelling. */
#include "front_end/session/compare_commands.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>

// Its groups: a decomposition, a set, an expression, a file and a line.
#define OPERAND                                                                                    \
    "^(?:(\\$\\w+)\\{(?=\\$))?(\\$\\w+(?:\\{[^{}]*\\})?)::(?|\"(.+?)\"|(.+?))(?(1)\\}?)"           \
    "(?:@(?|\"([^\"]+)\"|([^\"@:]+)):(\\d+))?(?(1)\\}?)()$"

typedef struct {
    RkOperand operands[2];
    RkSelection *selections[2];
    const char *at[2];
} Equation;

static void equation_clear(Equation *equation)
{
    g_clear_pointer(&equation->selections[0], g_array_unref);
    g_clear_pointer(&equation->selections[1], g_array_unref);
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
    const RkPart *part = &g_array_index(ranks, RkPart, 0);
    equation->operands[side] = (RkOperand){part->app, part->ranks, rk_text_intern(parts[3]),
                                           layout ? *layout : (RkLayout){0}};
    equation->at[side] =
        *parts[4]
            ? rk_text_intern_printf(strchr(parts[4], ' ') ? "'%s':%s" : "%s:%s", parts[4], parts[5])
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

// Takes @notes.
static void tell(const RkInvocation *call, const RkDifference *difference, RkApp *app,
                 const char *sentence, const RkLabels *omitted, GPtrArray *notes)
{
    g_autoptr(RkRankSet) ranks =
        rk_rank_set_parse(difference->differing_ranks ? difference->differing_ranks
                          : difference->kind          ? difference->ranks[0]
                                                      : "",
                          RK_MAX_RANKS, NULL);
    bool is_incomplete = !difference->kind && omitted->items->len > 0;
    g_autofree char *text = g_strdup_printf("%s: %s.",
                                            difference->kind ? "Different"
                                            : is_incomplete  ? "Incomplete"
                                                             : "Equal",
                                            sentence);
    rk_answers_add(call->reply->answers, &(RkAnswer){ranks, text, is_incomplete, app->name});
    call->reply->has_failed |= is_incomplete;
    RK_FOREACH (const RkLabel, label, omitted->items) {
        g_autofree char *who = rk_rank_set_describe(label->ranks);
        rk_session_say(call->reply->answers, NULL, false, "Left out: %s: %s.", who, label->text);
    }
    RK_FOREACH (const char, note, notes) {
        rk_session_say(call->reply->answers, NULL, false, "Note: %s.", note);
    }
    g_ptr_array_set_size(notes, 0);
}

// Ranks are paired in their order, unless one side is a single rank or has a layout.
static void drop_extra_ranks(Equation *equation, RkLabels *omitted)
{
    const RkOperand *operands = equation->operands;
    uint32_t counts[] = {rk_rank_set_count(operands[0].ranks),
                         rk_rank_set_count(operands[1].ranks)};
    size_t larger = counts[1] > counts[0];
    if (counts[0] == counts[1] || counts[!larger] <= 1 || operands[0].layout.n_axes ||
        operands[1].layout.n_axes) {
        return;
    }
    RkRankSet *ranks = g_array_index(equation->selections[larger], RkPart, 0).ranks;
    g_autoptr(RkRankSet) extra = rk_rank_set_new();
    uint32_t position = 0;
    RK_FOREACH_RANK (rank, ranks) {
        if (position++ >= counts[!larger]) {
            rk_rank_set_add(extra, rank);
        }
    }
    rk_rank_set_remove_all(ranks, extra);
    rk_omit_extra_ranks(omitted, operands[larger].app, extra);
}

static bool run_compare(const RkInvocation *call, GError **error)
{
    g_auto(Equation) equation = {0};
    g_autoptr(GPtrArray) notes = g_ptr_array_new();
    g_autoptr(RkLabels) omitted = rk_labels_new();
    RkDifference difference = {0};
    if (!parse_equation(call->session, call->arguments, "compare $a::x == $b::x", &equation,
                        error)) {
        return false;
    }
    drop_extra_ranks(&equation, omitted);
    if (!rk_operands_compare(equation.operands, call->session->comparing->tolerance, &difference,
                             omitted, notes, error)) {
        return false;
    }
    tell(call, &difference, equation.operands[0].app,
         difference.kind ? rk_difference_describe(&difference)
         : omitted->items->len
             ? "what could be compared shows no difference"
             : rk_text_intern_printf("%" G_GINT64_FORMAT " element%s", difference.n_compared,
                                     difference.n_compared == 1 ? "" : "s"),
         omitted, notes);
    return true;
}

static bool name_layout(RkComparing *comparing, const char *name, RkLayout layout)
{
    g_hash_table_insert(comparing->layouts, g_strdup(name), g_memdup2(&layout, sizeof layout));
    return true;
}

// Serves decomposition and build.
static bool run_define(const RkInvocation *call, GError **error)
{
    RkComparing *comparing = call->session->comparing;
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
        if (rk_rank_set_count(operand->ranks) < operand->app->size ||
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
    g_array_append_val(script->assertions, assertion);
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

bool rk_comparing_take_line(const RkInvocation *call, GError **error)
{
    static const char *const clauses[RK_N_CLAUSES] = {"dimension", "distribute", "proc_grid",
                                                      "dim_order"};
    RkComparing *comparing = call->session->comparing;
    const char *rest;
    g_autofree char *word = rk_take_word(call->arguments, &rest);
    if (g_str_equal(word, "end")) {
        RkLayout layout;
        bool ok =
            comparing->script || (rk_layout_parse_clauses(comparing->clauses, &layout, error) &&
                                  name_layout(comparing, comparing->open, layout));
        rk_comparing_close_block(comparing);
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
    script->timeout_us = call->session->options.is_batch ? call->session->options.timeout_us : 0;
    if (!rk_lockstep_run(script, call->session, error)) {
        return false;
    }
    tell(call, &script->difference, script->apps[0], rk_lockstep_describe(script), script->omitted,
         script->notes);
    return true;
}

bool rk_tell_of_script(const RkInvocation *call, const char *words, GError **error)
{
    g_autofree char *name = rk_take_word(words, &(const char *){NULL});
    const RkLockstep *script = find_script(call, name, error);
    for (size_t i = 0; script && i < script->assertions->len; i++) {
        const RkAssertion *one = &g_array_index(script->assertions, RkAssertion, i);
        g_autofree char *incomplete = g_strdup_printf(", %u incomplete", one->n_incomplete);
        rk_session_say(call->reply->answers, NULL, false, "%zu  %s at %s: %u passed, %u failed%s",
                       i + 1, one->expression[0], one->at[0],
                       one->n_visits - one->n_failed - one->n_incomplete, one->n_failed,
                       one->n_incomplete ? incomplete : "");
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
