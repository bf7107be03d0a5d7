#include "node/gdb/python_variables.h"

#include "common/base/text.h"
#include "node/gdb/command_blocks.h"
#include "node/gdb/convenience.h"

#include <string.h>

#define INTEGER "-?\\d{1,18}"
#define REAL "-?\\d+(\\.\\d+)?(e[-+]\\d+)?"

static GHashTable *get_expressions(const RkInferior *inferior)
{
    return inferior->rank_process->user_state->python_values;
}

static char *ask(RkInferior *inferior, const char *command, const char *argument)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = rk_inferior_console(inferior, batch, "%s %s", command, argument);
    rk_mi_batch_await(batch);
    return g_strchomp(g_strdup(call->error ? "" : call->console->str));
}

// Returns the value that gdb has as @storage in Python's syntax, or NULL if it has no such form.
static char *translate(RkInferior *inferior, const char *storage)
{
    g_autofree char *type = ask(inferior, "whatis", storage),
                    *value = ask(inferior, "output", storage);
    // These are gdb's own words.
    bool is_real = g_regex_match_simple("float|double|real", type, 0, 0);
    if (g_regex_match_simple("^-?(inf|nan\\(\\w+\\))$", value, 0, 0)) {
        return g_strdup(strchr(value, 'a') ? "(1e999-1e999)"
                        : *value == '-'    ? "(-1e999)"
                                           : "1e999");
    }
    if (rk_text_matches(value, "true false .TRUE. .FALSE.")) {
        return g_strdup(strpbrk(value, "tT") ? "True" : "False");
    }
    if (g_regex_match_simple("^" REAL "$", value, 0, 0)) {
        return g_strdup_printf("(%s%s)", value, is_real && !strpbrk(value, ".e") ? ".0" : "");
    }
    if (g_regex_match_simple("^\\{" REAL "(, " REAL ")*\\}$", value, 0, 0)) {
        return g_strdup_printf("[%.*s]", (int)strlen(value) - 2, value + 1);
    }
    bool is_string = g_regex_match_simple("^\"([^\"\\\\]|\\\\[nt\"\\\\])*\"$", value, 0, 0);
    return is_string ? g_steal_pointer(&value) : NULL;
}

// Returns $@name in Python's syntax, or NULL if only gdb can use it.
static char *express(RkInferior *inferior, const char *name)
{
    if (g_str_equal(name, "rank")) {
        return g_strdup_printf("%u", inferior->rank);
    }
    if (g_str_equal(name, "_exception")) {
        return g_strdup("$_exception"); // The helper knows it.
    }
    uint32_t position = rk_history_find(inferior, name);
    g_autofree char *key = position ? g_strdup_printf("%u", position) : g_strdup(name),
                    *token = g_strconcat("$", name, NULL);
    const char *kept = g_hash_table_lookup(get_expressions(inferior), key);
    if (position && kept) {
        return g_strdup(kept);
    }
    if (!position && !rk_convenience_is_own(inferior, name)) {
        return NULL;
    }
    g_autofree char *storage = rk_convenience_rewrite(inferior, token, NULL),
                    *value = translate(inferior, storage);
    return g_strcmp0(value, RK_PYTHON_PLACEHOLDER) == 0 ? g_strdup(kept) : g_steal_pointer(&value);
}

bool rk_variable_is_number(RkInferior *inferior, const char *name)
{
    g_autofree char *value = express(inferior, name);
    return value && g_regex_match_simple("^\\(" REAL "\\)$", value, 0, 0);
}

typedef struct {
    RkInferior *inferior;
    bool has_variable, lacks_one;
} Expansion;

static char *expand_name(const char *name, void *data)
{
    Expansion *expansion = data;
    char *value = express(expansion->inferior, name);
    expansion->has_variable |= !rk_text_matches(name, "rank _exception");
    expansion->lacks_one |= !value;
    // Python's NameError then tells what is wrong.
    return value ? value
                 : g_strdelimit(g_strdup_printf("_%s_has_no_value_for_Python", name), "$", '_');
}

char *rk_python_variables_expand(RkInferior *inferior, const char *text)
{
    return rk_convenience_replace(text, expand_name, &(Expansion){inferior});
}

bool rk_python_variables_need_gdb(RkInferior *inferior, const char *text)
{
    Expansion expansion = {inferior};
    g_free(rk_convenience_replace(text, expand_name, &expansion));
    bool is_c = g_regex_match_simple(
        RK_SKIP_QUOTED "^\\s*/|&&|\\|\\||!(?!=)|\\+\\+|--|->|\\?|^\\s*\\$\\w+\\s*[-+*/%]?=(?!=)",
        text, G_REGEX_RAW, 0);
    return expansion.lacks_one || (expansion.has_variable && is_c);
}

void rk_python_variables_keep(RkInferior *inferior, const char *name, const char *expression)
{
    const char *number =
        !expression                                                                    ? NULL
        : g_str_equal(expression, "True")                                              ? "1"
        : g_str_equal(expression, "False")                                             ? "0"
        : g_regex_match_simple("^(" INTEGER "|(?=.*[.e])" REAL ")$", expression, 0, 0) ? expression
                                                                                       : NULL;
    // gdb takes a large number for an unsigned one unless it has a suffix.
    bool is_long = number && !strpbrk(number, ".e") && strlen(number) > strlen("999999999");
    g_autofree char *value = g_strconcat(number ? number : RK_PYTHON_PLACEHOLDER,
                                         is_long ? "L" : "", NULL),
                    *key = g_strdup(name);
    if (name) {
        g_autofree char *assignment = g_strdup_printf("$%s = %s", name, value),
                        *own = rk_convenience_rewrite(inferior, assignment, NULL);
        g_free(ask(inferior, "set var", own));
    } else {
        g_autofree char *printed = number ? ask(inferior, "print", value) : NULL;
        rk_history_add(inferior, printed && *printed == '$' ? printed : NULL);
        key = g_strdup_printf("%u", inferior->rank_process->user_state->history->len);
    }
    g_hash_table_insert(get_expressions(inferior), g_steal_pointer(&key),
                        expression ? g_strdup_printf("(%s)", expression) : NULL);
}

typedef struct {
    RkInferior *inferior;
    GString *text;
} Description;

static char *describe_name(const char *name, void *data)
{
    const Description *description = data;
    RkInferior *inferior = description->inferior;
    if (!g_str_equal(name, "rank") &&
        (rk_history_find(inferior, name) || rk_convenience_is_own(inferior, name))) {
        g_autofree char *token = g_strconcat("$", name, NULL),
                        *storage = rk_convenience_rewrite(inferior, token, NULL),
                        *type = ask(inferior, "whatis", storage),
                        *value = ask(inferior, "output", storage);
        const char *kept = g_hash_table_lookup(get_expressions(inferior), name);
        g_string_append_printf(description->text, "%u %s %s %s\n", rk_history_find(inferior, name),
                               type, value, kept ? kept : "");
    }
    return g_strdup("");
}

char *rk_variables_describe(RkInferior *inferior, const char *text)
{
    Description description = {inferior, g_string_new(NULL)};
    g_free(rk_convenience_replace(text, describe_name, &description));
    return g_string_free(description.text, false);
}
