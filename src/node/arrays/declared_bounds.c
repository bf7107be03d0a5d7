#include "node/arrays/declared_bounds.h"

#include "common/base/rooted_path.h"
#include "common/base/text.h"
#include "node/arrays/tokens.h"

#include <string.h>

#define TYPE_WORDS "real integer logical complex double doubleprecision character type dimension"

static char *replace_all(char *text, const char *pattern, const char *replacement)
{
    g_autofree char *owned = text;
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    char *replaced = g_regex_replace_literal(regex, owned, -1, 0, replacement, 0, NULL);
    return replaced ? replaced : g_strdup("");
}

// Returns the statements of the procedure that @source begins with, up to those that it contains.
static char **list_statements(const char *source, bool is_fixed_form)
{
    g_autoptr(GRegex) end =
        g_regex_new("^[ \\t\\d]*(contains|end *((subroutine|function|program)\\b"
                    "[^\\n]*(?!\\s*end *interface)$)?)[ \\t\\r]*(!.*)?$",
                    G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int length = (int)strlen(source);
    if (g_regex_match(end, source, 0, &match)) {
        g_match_info_fetch_pos(match, 0, &length, NULL);
    }
    char *text = replace_all(g_strndup(source, length), "'[^'\\n]*'|\"[^\"\\n]*\"|!.*|\\r", "");
    if (is_fixed_form) {
        text =
            replace_all(replace_all(text, "^[cC*].*|(?<=^.{72}).*", ""), "\\s*\\n {5}[^ 0\\n]", "");
    }
    g_autofree char *joined = replace_all(text, "&\\s*\\n\\s*&?", "");
    return g_strsplit_set(joined, "\n;", -1);
}

// Returns the bounds that this statement gives to @name, or an empty span.
static RkSpan find_shape(RkSpan statement, const char *name)
{
    RkToken *colons = rk_span_find(statement, "::");
    RkToken *attribute =
        colons ? rk_span_find((RkSpan){statement.first, colons}, "dimension") : NULL;
    RkToken *entity =
        rk_token_is(statement.first, TYPE_WORDS)
            ? rk_span_find((RkSpan){colons ? colons : statement.first, statement.end}, name)
            : NULL;
    if (!entity || (!colons && rk_span_find(statement, "= function"))) {
        return (RkSpan){0};
    }
    RkToken *open = rk_token_is(entity + 1, "(") ? entity + 1 : attribute ? attribute + 1 : NULL;
    return open && rk_token_is(open, "(") ? rk_token_inside(open) : (RkSpan){0};
}

static void note_assignment(RkSpan statement, GHashTable *assigned)
{
    RkToken *equals = rk_span_find(statement, "::") ? NULL : rk_span_find(statement, "=");
    if (equals && equals[-1].kind == RK_TOKEN_NAME) {
        g_hash_table_add(assigned, g_strdup(equals[-1].word));
    }
}

static char **split_bounds(const char *shape, GHashTable *assigned)
{
    g_autoptr(RkTokens) tokens = rk_tokens_new(shape, true);
    RkSpan rest = rk_tokens_span(tokens);
    for (const RkToken *token = rest.first; token < rest.end; token++) {
        if (g_hash_table_contains(assigned, token->word)) {
            return NULL;
        }
    }
    g_autoptr(GStrvBuilder) bounds = g_strv_builder_new();
    while (!rk_span_is_empty(rest)) {
        RkSpan upper = rk_span_take(&rest, ",");
        g_autofree char *lower = rk_span_find(upper, ":") ? rk_span_join(rk_span_take(&upper, ":"))
                                                          : g_strdup("1"),
                        *last = rk_span_join(upper);
        if (!*lower || !*last) {
            return NULL;
        }
        g_strv_builder_add(bounds, lower);
        g_strv_builder_add(bounds, last);
    }
    return g_strv_builder_end(bounds);
}

char **rk_declared_bounds_parse(const char *source, bool is_fixed_form, const char *name)
{
    g_auto(GStrv) statements = list_statements(source, is_fixed_form);
    g_autoptr(GHashTable) assigned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *shape = NULL;
    size_t n_shapes = 0;
    for (char **statement = statements; *statement; statement++) {
        g_autoptr(RkTokens) tokens = rk_tokens_new(*statement, true);
        if (!tokens) {
            continue;
        }
        RkSpan found = find_shape(rk_tokens_span(tokens), name);
        if (!rk_span_is_empty(found) && n_shapes++ == 0) {
            shape = rk_span_join(found);
        }
        note_assignment(rk_tokens_span(tokens), assigned);
    }
    return n_shapes == 1 ? split_bounds(shape, assigned) : NULL;
}

char **rk_declared_bounds_find(RkSourceCache *sources, const RkBinary *binary, Dwarf_Die *procedure,
                               const char *name)
{
    const char *file = rk_debug_info_declaring_file(procedure);
    RkUnit unit = {0};
    int line = 0;
    if (!file || dwarf_decl_line(procedure, &line) != 0 ||
        !dwarf_diecu(procedure, &unit.die, NULL, NULL)) {
        return NULL;
    }
    const char *path = rk_unit_resolve(&unit, file);
    g_autofree char *inside = rk_path_in_same_root(binary->path, path);
    const char *source = rk_binary_is_older(binary, path)
                             ? NULL
                             : rk_source_cache_read(sources, rk_text_intern(inside), 0);
    for (; source && line > 1; line--) {
        source = strchr(source, '\n');
        source = source ? source + 1 : NULL;
    }
    const char *suffix = strrchr(path, '.');
    return source
               ? rk_declared_bounds_parse(source, rk_text_matches(suffix, ".f .F .for .f77"), name)
               : NULL;
}
