#include "node/gdb/convenience.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>

#define PREFIX "_rankle_"
#define VOID_VARIABLE "$" PREFIX "void"

// Matches a quoted text, which is to be left alone, or a name, which it captures without its "$".
#define TOKEN "\"(?:\\\\.|[^\"\\\\])*\"|'(?:\\\\.|[^'\\\\])*'|(?<![\\w$])\\$(\\$\\d*|\\w*)"

// gdb sets these for whichever inferior it has dealt with last.
static const char set_by_gdb[] = "_ __ numfound bpnum _hit_* _exitcode _exitsignal";

enum {
    NOT_IN_GDB = 0, // In a history, for a value of Python's or of an earlier run.
    LISTED_VALUES = 10,
};

// A vendor's gdb has one rank, and registers that come and go with the selected thread.
static bool is_renamed(const RkInferior *inferior)
{
    return !inferior->backend->gpu;
}

static char *format_storage(const RkInferior *inferior, const char *name)
{
    return is_renamed(inferior)
               ? g_strdup_printf("$" PREFIX "%d_%s", inferior->rank_process->number, name)
               : g_strconcat("$", name, NULL);
}

// The expression is in C, whatever the program's language is.
static RkMiCall *evaluate(RkInferior *inferior, RkMiBatch *batch, const char *expression)
{
    g_autofree char *quoted = rk_mi_quote(expression);
    return rk_inferior_send(inferior, batch, "-data-evaluate-expression --language c", quoted);
}

static void classify(RkInstance *instance, const char *name, bool is_users)
{
    g_hash_table_insert(rk_gdb_state(instance)->variables, (gpointer)rk_text_intern(name),
                        GINT_TO_POINTER(is_users));
}

// Tests whether $@name is the user's variable. A name that has a value before the user sets it is
// gdb's: a register, a function or a built-in variable. A name that gdb fails to read counts as
// gdb's too. The answer is cached, unless gdb also fails to read a variable that is known to be
// void.
static bool is_users(RkInferior *inferior, const char *name)
{
    gpointer known;
    if (g_hash_table_lookup_extended(rk_gdb_state(inferior->instance)->variables,
                                     rk_text_intern(name), NULL, &known)) {
        return known != NULL;
    }
    if (rk_text_matches(name, set_by_gdb)) {
        classify(inferior->instance, name, true);
        return true;
    }
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autofree char *test = g_strdup_printf("$_isvoid($%s)", name);
    const RkMiCall *call = evaluate(inferior, batch, test),
                   *control = evaluate(inferior, batch, "$_isvoid(" VOID_VARIABLE ")");
    rk_mi_batch_await(batch);
    bool is_void = rk_mi_number(call->result, "value") != 0;
    if (call->result || control->result) {
        classify(inferior->instance, name, is_void);
    }
    return is_void;
}

static void define_rank_variable(RkInferior *inferior)
{
    RkUserState *state = inferior->rank_process->user_state;
    if (!state->has_rank_variable) {
        g_autofree char *storage = format_storage(inferior, "rank");
        // In hexadecimal, since the user may have changed the input radix.
        g_autofree char *assignment = g_strdup_printf("%s = %#x", storage, inferior->rank);
        evaluate(inferior, NULL, assignment);
        classify(inferior->instance, "rank", true);
        state->has_rank_variable = true;
    }
}

static bool is_reference(const char *name)
{
    return !name[strspn(name, "$" G_CSET_DIGITS)];
}

bool rk_convenience_is_own(RkInferior *inferior, const char *name)
{
    return !is_reference(name) && !rk_text_matches(name, set_by_gdb) && is_users(inferior, name);
}

uint32_t rk_history_find(const RkInferior *inferior, const char *name)
{
    guint64 length = inferior->rank_process->user_state->history->len;
    bool counts_back = *name == '$';
    guint64 number = g_str_equal(name, "$") ? 1 : g_ascii_strtoull(name + counts_back, NULL, 10);
    guint64 position = number && !counts_back ? number : length - MIN(number, length);
    return is_reference(name) && position <= length ? position : 0;
}

// @reference is what follows the first "$" of $, $$, $$N or $N.
static char *resolve_history(const RkInferior *inferior, const char *reference, RkOutcome *outcome)
{
    const GArray *history = inferior->rank_process->user_state->history;
    uint32_t position = rk_history_find(inferior, reference);
    if (!position) {
        rk_outcome_fail(outcome, rk_remark(RK_REMARK_NOT_IN_HISTORY, reference));
    } else if (g_array_index(history, uint32_t, position - 1) == NOT_IN_GDB) {
        rk_outcome_fail(outcome, rk_remark(RK_REMARK_PYTHON_IN_HISTORY, reference));
    } else {
        return g_strdup_printf("$%u", g_array_index(history, uint32_t, position - 1));
    }
    return g_strdup(VOID_VARIABLE);
}

// Returns NULL if the token is a quoted text.
static char *fetch_name(const GMatchInfo *token)
{
    return g_match_info_get_match_count(token) > 1 ? g_match_info_fetch(token, 1) : NULL;
}

static char *replace_tokens(const char *text, GRegexEvalCallback replace, void *data)
{
    if (!strchr(text, '$')) {
        return g_strdup(text);
    }
    g_autoptr(GRegex) regex = g_regex_new(TOKEN, G_REGEX_RAW, 0, NULL);
    char *replaced = g_regex_replace_eval(regex, text, -1, 0, 0, replace, data, NULL);
    return replaced ? replaced : g_strdup(text);
}

typedef struct {
    RkInferior *inferior;
    bool takes_only_numbers;
    RkOutcome *outcome;
} Rewriting;

static gboolean rewrite_token(const GMatchInfo *token, GString *result, gpointer data)
{
    Rewriting *rewriting = data;
    RkInferior *inferior = rewriting->inferior;
    g_autofree char *name = fetch_name(token), *replacement = NULL;
    if (name && rewriting->takes_only_numbers && !g_ascii_isdigit(name[*name == '$'])) {
        g_clear_pointer(&name, g_free);
    }
    if (g_strcmp0(name, "rank") == 0) {
        define_rank_variable(inferior);
    }
    const RkGdbInferior *end = rk_gdb_inferior(inferior);
    if (name && is_reference(name)) {
        replacement = resolve_history(inferior, name, rewriting->outcome);
    } else if (g_strcmp0(name, "_exitcode") == 0 && end->has_exited) {
        replacement = g_strdup_printf("%d", end->exit_code);
    } else if (g_strcmp0(name, "_exitsignal") == 0 && end->exit_signal) {
        replacement = g_strdup_printf("%d", end->exit_signal);
    } else if (name && is_renamed(inferior) && is_users(inferior, name)) {
        replacement = format_storage(inferior, name);
    } else {
        replacement = g_match_info_fetch(token, 0);
    }
    g_string_append(result, replacement);
    return false;
}

char *rk_convenience_rewrite(RkInferior *inferior, const char *text, RkOutcome *outcome)
{
    return replace_tokens(text, rewrite_token, &(Rewriting){inferior, false, outcome});
}

char *rk_history_rewrite(RkInferior *inferior, const char *text, RkOutcome *outcome)
{
    return replace_tokens(text, rewrite_token, &(Rewriting){inferior, true, outcome});
}

typedef struct {
    char *(*replace)(const char *name, void *data);
    void *data;
} Replacing;

static gboolean replace_token(const GMatchInfo *token, GString *result, gpointer data)
{
    const Replacing *replacing = data;
    g_autofree char *name = fetch_name(token),
                    *text = name ? replacing->replace(name, replacing->data)
                                 : g_match_info_fetch(token, 0);
    g_string_append(result, text);
    return false;
}

char *rk_convenience_replace(const char *text, char *(*replace)(const char *name, void *data),
                             void *data)
{
    return replace_tokens(text, replace_token, &(Replacing){replace, data});
}

static void copy_variable(RkInferior *inferior, const char *name, bool stores)
{
    g_autofree char *storage = format_storage(inferior, name);
    // The 0 keeps gdb from printing the value.
    g_autofree char *assignment = stores ? g_strdup_printf("%s = $%s, 0", storage, name)
                                         : g_strdup_printf("$%s = %s, 0", name, storage);
    evaluate(inferior, NULL, assignment);
}

static void copy_variables(RkInferior *inferior, const char *const *names, bool stores)
{
    if (!is_renamed(inferior)) {
        return;
    }
    for (const char *const *name = names; name && *name; name++) {
        copy_variable(inferior, *name, stores);
    }
    GHashTableIter all;
    g_hash_table_iter_init(&all, rk_gdb_state(inferior->instance)->variables);
    for (gpointer name, is_own; !names && g_hash_table_iter_next(&all, &name, &is_own);) {
        if (is_own) {
            copy_variable(inferior, name, stores);
        }
    }
}

void rk_convenience_load(RkInferior *inferior, const char *const *names)
{
    define_rank_variable(inferior);
    copy_variables(inferior, names, false);
}

void rk_convenience_store(RkInferior *inferior, const char *const *names)
{
    copy_variables(inferior, names, true);
}

// Matches a variable of `show convenience`, whose value may go on in indented lines.
static GRegex *listed_variable_regex_new(void)
{
    return g_regex_new("^\\$(\\w+) = (.*(?:\\n[^$\\n].*)*)", G_REGEX_MULTILINE | G_REGEX_RAW, 0,
                       NULL);
}

void rk_convenience_find_new(RkInferior *inferior, bool are_users)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call =
        rk_inferior_console(inferior, batch, "with print max-depth 0 -- show convenience");
    rk_mi_batch_await(batch);
    g_autoptr(GRegex) regex = listed_variable_regex_new();
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, call->console->str, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        if (!g_str_has_prefix(parts[1], PREFIX) &&
            !g_hash_table_contains(rk_gdb_state(inferior->instance)->variables,
                                   rk_text_intern(parts[1]))) {
            classify(inferior->instance, parts[1],
                     rk_text_matches(parts[1], set_by_gdb) ||
                         (are_users && !g_str_has_prefix(parts[2], "<internal function")));
        }
    }
}

void rk_convenience_list(RkOutcome *outcome, const char *listing)
{
    g_autofree char *own_prefix = format_storage(outcome->inferior, "");
    g_autoptr(GRegex) regex = listed_variable_regex_new();
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    for (g_regex_match(regex, listing, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        if (g_str_has_prefix(parts[0], own_prefix) && !g_str_equal(parts[2], "void")) {
            g_string_append_printf(text, "$%s\n", parts[0] + strlen(own_prefix));
        }
    }
    rk_outcome_remark(outcome, text->len ? rk_remark(RK_REMARK_TEXT, text->str)
                                         : rk_remark(RK_REMARK_NO_VARIABLES, NULL));
}

void rk_history_add(const RkInferior *inferior, const char *name)
{
    uint32_t number = name ? g_ascii_strtoull(name + 1, NULL, 10) : NOT_IN_GDB;
    g_array_append_val(inferior->rank_process->user_state->history, number);
}

typedef struct {
    const RkInferior *inferior;
    bool hides_numbers;
} Renumbering;

static gboolean renumber_value(const GMatchInfo *match, GString *result, gpointer data)
{
    const Renumbering *renumbering = data;
    g_autofree char *name = g_match_info_fetch(match, 0);
    rk_history_add(renumbering->inferior, name);
    if (!renumbering->hides_numbers) {
        g_string_append_printf(
            result, "$%u = ", renumbering->inferior->rank_process->user_state->history->len);
    }
    return renumbering->hides_numbers; // Then there is one value, and the search ends.
}

char *rk_history_take(const RkInferior *inferior, const char *output, bool hides_numbers)
{
    // A script may begin the line with words of its own. A string's contents are no number.
    g_autoptr(GRegex) regex =
        g_regex_new("\"(?:\\\\.|[^\"\\\\\\n])*+\"(*SKIP)(*FAIL)|\\$\\d+ = ", G_REGEX_RAW, 0, NULL);
    char *text = g_regex_replace_eval(regex, output, -1, 0, 0, renumber_value,
                                      &(Renumbering){inferior, hides_numbers}, NULL);
    return text ? text : g_strdup(output);
}

void rk_history_load(RkInferior *inferior)
{
    for (const char *const *reference = (const char *[]){"$", "", NULL}; *reference; reference++) {
        g_autofree char *value = resolve_history(inferior, *reference, NULL);
        rk_inferior_console(inferior, NULL, "print -max-depth 0 -- %s", value);
    }
}

void rk_history_list(RkOutcome *outcome, uint32_t middle)
{
    RkInferior *inferior = outcome->inferior;
    const GArray *history = inferior->rank_process->user_state->history;
    uint32_t first = middle ? MAX(middle, LISTED_VALUES / 2 + 1) - LISTED_VALUES / 2
                            : MAX(history->len, LISTED_VALUES) - LISTED_VALUES + 1;
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    for (uint32_t i = first; i < first + LISTED_VALUES && i <= history->len; i++) {
        uint32_t number = g_array_index(history, uint32_t, i - 1);
        const RkMiCall *call = number == NOT_IN_GDB
                                   ? NULL
                                   : rk_inferior_console(inferior, batch, "output $%u", number);
        rk_mi_batch_await(batch);
        g_autofree char *name = g_strdup_printf("$%u = ", i);
        rk_outcome_print(outcome, name);
        if (call) {
            rk_outcome_print(outcome, call->error ? call->error : call->console->str);
        } else {
            rk_outcome_remark(outcome, rk_remark(RK_REMARK_PYTHON_VALUE, NULL));
        }
        rk_outcome_print(outcome, "\n");
    }
}
