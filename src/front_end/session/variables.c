#include "front_end/session/variables.h"

#include "common/base/scoped.h"
#include "front_end/session/expressions.h"
#include "front_end/session/value_stats.h"

#include <string.h>

enum {
    MAX_SHOWN_VALUES = 4,
    MAX_RANK_CHARS = 24,
};

static RkVariable *variable_new(const char *name, const char *expression)
{
    RkVariable variable = {
        g_strdup(name), g_strdup(expression), rk_answers_new(),
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rk_rank_set_free)};
    return g_memdup2(&variable, sizeof variable);
}

RkVariable *rk_variable_copy(const RkVariable *variable)
{
    RkVariable *copy = variable_new(variable->name, variable->expression);
    rk_answers_add_all(copy->values, variable->values);
    return copy;
}

void rk_variable_free(RkVariable *variable)
{
    g_free(variable->name);
    g_free(variable->expression);
    rk_answers_free(variable->values);
    g_hash_table_unref(variable->known);
    g_free(variable);
}

static GPtrArray *list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)rk_variable_free);
}

// Of two variables with one name, a rank keeps the first, which is the inner one.
static void add_value(GPtrArray *list, const char *name, const char *expression,
                      const RkAnswer *owner, const char *text)
{
    RkVariable *found = NULL;
    RK_FOREACH (RkVariable, variable, list) {
        found = g_str_equal(variable->name, name) ? variable : found;
    }
    if (!found) {
        g_ptr_array_add(list, found = variable_new(name, expression));
    }
    g_autoptr(RkRankSet) ranks = rk_rank_set_copy(owner->ranks);
    RkRankSet *known = g_hash_table_lookup(found->known, owner->app);
    if (!known) {
        g_hash_table_insert(found->known, (gpointer)owner->app, known = rk_rank_set_new());
    }
    rk_rank_set_remove_all(ranks, known);
    rk_rank_set_add_all(known, ranks);
    if (!rk_rank_set_is_empty(ranks)) {
        rk_answers_add(found->values, &(RkAnswer){ranks, (char *)text, owner->error, owner->app});
    }
}

RkVariable *rk_variable_evaluate(RkSession *session, const RkSelection *ranks,
                                 const char *expression)
{
    RkVariable *variable = variable_new(expression, expression);
    rk_evaluate(session, ranks, expression, variable->values);
    return variable;
}

GPtrArray *rk_variables_list_locals(RkSession *session, const RkSelection *ranks)
{
    GPtrArray *list = list_new();
    g_autoptr(GRegex) regex =
        g_regex_new("^([\\w$]+) = (.*(?:\\n\\W.*)*)", G_REGEX_MULTILINE, 0, NULL);
    for (const char *const *command = (const char *[]){"info args", "info locals", NULL}; *command;
         command++) {
        g_autoptr(RkAnswers) answers = rk_answers_new();
        rk_session_ask_stopped(session, ranks,
                               json_pack("{s:s, s:s}", "op", "command", "text", *command), answers);
        RK_FOREACH (const RkAnswer, answer, answers->items) {
            g_autoptr(GMatchInfo) match = NULL;
            for (g_regex_match(regex, answer->text, 0, &match); g_match_info_matches(match);
                 g_match_info_next(match, NULL)) {
                g_auto(GStrv) parts = g_match_info_fetch_all(match);
                add_value(list, parts[1], parts[1], answer, parts[2]);
            }
        }
    }
    return list;
}

// Returns the length of @text up to a comma or closing bracket that is outside all brackets and
// quotes.
static size_t measure_member(const char *text)
{
    size_t i = 0;
    for (int depth = 0; text[i] && (depth > 0 || !strchr(",)]}", text[i])); i++) {
        char quote = strchr("\"'", text[i]) ? text[i] : '\0';
        depth += !!strchr("([{<", text[i]) - (depth > 0 && strchr(")]}>", text[i]));
        while (quote && text[i + 1] && text[++i] != quote) {
            i += text[i] == '\\' && text[i + 1];
        }
    }
    return i;
}

// Returns the bracket before the members of what gdb or Python has printed, or NULL.
static const char *find_members(const RkAnswer *value)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^(?:(?:\\(.*?\\) )?@0x\\w+: )?(?:std::[^={]* = )?([{(\\[])", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start = 0;
    if (value->error || !g_regex_match(regex, value->text, 0, &match)) {
        return NULL;
    }
    g_match_info_fetch_pos(match, 1, &start, NULL);
    const char *end = value->text + start;
    do {
        end += 1 + measure_member(end + 1);
    } while (*end == ',');
    return *end && !end[1] && end > value->text + start + 1 ? value->text + start : NULL;
}

static void add_members(GPtrArray *list, const RkVariable *whole, const RkAnswer *value)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^\\s*(?:(?:static )?(\\w+) = |(<.*?>|\\[.*?\\]) = |('[^']*'|\\d+): )?(.*?)(?: "
                    "<repeats (\\d+) times>)?\\s*()$",
                    G_REGEX_DOTALL, 0, NULL);
    const char *bracket = find_members(value);
    uint64_t index = 0;
    for (const char *at = bracket; at && (at == bracket || *at == ',');
         at += 1 + measure_member(at + 1)) {
        g_autofree char *text = g_strndup(at + 1, measure_member(at + 1));
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(regex, text, 0, &match)) {
            continue;
        }
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        const char *field = parts[1], *key = *parts[2] ? parts[2] : parts[3];
        uint64_t count = MAX(g_ascii_strtoull(parts[5], NULL, 10), 1);
        // Fortran's bounds are not printed, so its elements are counted and have no expression.
        bool is_round = *bracket == '(';
        g_autofree char *name =
            *field || *key ? g_strdup(*field ? field : key)
            : count > 1
                ? g_strdup_printf(is_round ? "#%" G_GUINT64_FORMAT "..%" G_GUINT64_FORMAT
                                           : "[%" G_GUINT64_FORMAT "..%" G_GUINT64_FORMAT "]",
                                  index + is_round, index + is_round + count - 1)
                : g_strdup_printf(is_round ? "#%" G_GUINT64_FORMAT : "[%" G_GUINT64_FORMAT "]",
                                  index + is_round);
        g_autofree char *expression =
            whole->expression && !*key && count == 1 && (*field || !is_round)
                ? g_strdup_printf(g_regex_match_simple("^[\\w.%\\[\\]]+$", whole->expression, 0, 0)
                                      ? "%s%s%s"
                                      : "(%s)%s%s",
                                  whole->expression,
                                  !*field    ? ""
                                  : is_round ? "%"
                                             : ".",
                                  name)
                : NULL;
        if (*parts[4]) {
            add_value(list, name, expression, value, parts[4]);
        }
        index += count;
    }
}

static const RkAnswer *first_value(const RkVariable *variable)
{
    RK_FOREACH (const RkAnswer, value, variable->values->items) {
        if (!value->error) {
            return value;
        }
    }
    return NULL;
}

static bool spans_apps(const RkVariable *variable)
{
    const GPtrArray *values = variable->values->items;
    RK_FOREACH (const RkAnswer, value, values) {
        if (value->app != ((RkAnswer *)values->pdata[0])->app) {
            return true;
        }
    }
    return false;
}

static bool is_uniform(const RkVariable *variable)
{
    const GPtrArray *values = variable->values->items;
    RK_FOREACH (const RkAnswer, value, values) {
        if (!g_str_equal(value->text, ((RkAnswer *)values->pdata[0])->text)) {
            return false;
        }
    }
    return values->len > 0;
}

static bool is_pointer(const RkVariable *variable)
{
    bool is_so = false;
    RK_FOREACH (const RkAnswer, value, variable->values->items) {
        is_so |=
            g_regex_match_simple("^(\\(.*\\) )?0x[1-9a-f][0-9a-f]*( <[^>]*>)?$", value->text, 0, 0);
    }
    return is_so && variable->expression;
}

bool rk_variable_has_parts(const RkVariable *variable)
{
    const RkAnswer *first = first_value(variable);
    return first && (!is_uniform(variable) || find_members(first) || is_pointer(variable));
}

RkSelection *rk_variable_ranks(const RkSession *session, const RkVariable *variable)
{
    RkSelection *ranks = rk_selection_new();
    RK_FOREACH (const RkAnswer, value, variable->values->items) {
        rk_selection_add(ranks, rk_apps_find(session->apps, value->app), value->ranks);
    }
    return ranks;
}

GPtrArray *rk_variable_list_parts(RkSession *session, const RkVariable *variable)
{
    GPtrArray *list = list_new();
    const RkAnswer *first = first_value(variable);
    if (is_pointer(variable)) {
        g_autoptr(RkSelection) ranks = rk_variable_ranks(session, variable);
        g_autofree char *target = g_strdup_printf("*(%s)", variable->expression);
        g_ptr_array_add(list, rk_variable_evaluate(session, ranks, target));
        return list;
    }
    bool has_members = first && find_members(first), names_apps = spans_apps(variable);
    RK_FOREACH (const RkAnswer, value, variable->values->items) {
        if (has_members) {
            add_members(list, variable, value);
        } else {
            g_autofree char *who = rk_rank_set_describe(value->ranks),
                            *name =
                                g_strdup_printf(names_apps ? "%s of $%s" : "%s", who, value->app);
            RkVariable *part = variable_new(name, variable->expression);
            rk_answers_add(part->values, value);
            g_ptr_array_add(list, part);
        }
    }
    return list;
}

char *rk_variable_describe(const RkVariable *variable)
{
    const GPtrArray *values = variable->values->items;
    if (is_uniform(variable)) {
        return g_strdelimit(g_strdup(((RkAnswer *)values->pdata[0])->text), "\n", ' ');
    }
    bool names_apps = spans_apps(variable);
    char *summary = rk_summarise_numbers(variable->values, names_apps);
    if (summary) {
        return g_strdelimit(summary, "\n", ' ');
    }
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(values->len, MAX_SHOWN_VALUES); i++) {
        const RkAnswer *value = values->pdata[i];
        g_autofree char *ranks = rk_rank_set_format_short(value->ranks, MAX_RANK_CHARS);
        g_string_append_printf(text, "%s%s[%s] %s", i ? "  " : "", names_apps ? value->app : "",
                               ranks, value->text);
    }
    if (values->len > MAX_SHOWN_VALUES) {
        g_string_append_printf(text, "  (%u more)", values->len - MAX_SHOWN_VALUES);
    }
    return g_strdelimit(g_string_free(text, false), "\n", ' ');
}
