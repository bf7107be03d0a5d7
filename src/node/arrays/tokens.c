#include "node/arrays/tokens.h"

#include <string.h>

enum {
    MAX_NESTING = 64,
};

// The groups are in the order of RkTokenKind. A number ends before ".." and before ".eq.".
#define BEFORE_OPERATORS                                                                           \
    "\\s*+(?:([A-Za-z_][\\w$]*)|(\\$[\\w$]*)|"                                                     \
    "(0[xX]\\w+|(?:\\d+(?:\\.(?!\\.|[A-Za-z]+\\.)\\d*)?|\\.\\d+)(?:[eEdD][-+]?\\d+)?\\w*)|"        \
    "(\"(?:\\\\.|[^\"\\\\])*+\"|'(?:\\\\.|[^'\\\\])*+')|([([{])|([)\\]}])|"
#define C_PATTERN BEFORE_OPERATORS "(\\.\\.|->|::|<<|>>|[<>=!]=|&&|\\|\\||\\+\\+|--|.))"
#define FORTRAN_PATTERN BEFORE_OPERATORS "(\\.[A-Za-z]+\\.|::|\\*\\*|[<>=/!]=|&&|\\|\\||.))"

static void token_clear(gpointer data)
{
    RkToken *token = data;
    g_free(token->word);
    g_free(token->written);
    g_free(token->typed);
}

static void add_edge(RkTokens *tokens)
{
    RkToken edge = {RK_TOKEN_EDGE, g_strdup(""), g_strdup(""), g_strdup("")};
    g_array_append_val(tokens, edge);
}

static bool pair_brackets(RkSpan span)
{
    RkToken *open[MAX_NESTING];
    size_t depth = 0;
    for (RkToken *token = span.first; token < span.end; token++) {
        if (token->kind == RK_TOKEN_OPEN) {
            if (depth == MAX_NESTING) {
                return false;
            }
            open[depth++] = token;
        } else if (token->kind == RK_TOKEN_CLOSE) {
            if (depth == 0) {
                return false;
            }
            token->partner = open[--depth];
            token->partner->partner = token;
        }
    }
    return depth == 0;
}

// In Fortran gdb reads `a && b` as `a & &b`, without complaint.
static void spell_as_fortran(RkToken *token)
{
    const char *word = rk_token_is(token, "&&")   ? ".and."
                       : rk_token_is(token, "||") ? ".or."
                       : rk_token_is(token, "!=") ? "/="
                                                  : NULL;
    if (word) {
        g_free(token->word);
        g_free(token->written);
        token->word = g_strdup(word);
        token->written = g_strconcat(" ", word, " ", NULL);
    }
}

RkTokens *rk_tokens_new(const char *text, bool is_fortran)
{
    g_autoptr(RkTokens) tokens = g_array_new(false, false, sizeof(RkToken));
    g_array_set_clear_func(tokens, token_clear);
    g_autoptr(GRegex) regex =
        g_regex_new(is_fortran ? FORTRAN_PATTERN : C_PATTERN, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    add_edge(tokens);
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int group = g_match_info_get_match_count(match) - 1;
        g_autofree char *word = g_match_info_fetch(match, group);
        RkToken token = {group, is_fortran ? g_ascii_strdown(word, -1) : g_strdup(word),
                         g_match_info_fetch(match, 0), g_match_info_fetch(match, 0)};
        token.kind = rk_token_is(&token, ".true. .false.") ? RK_TOKEN_NUMBER : token.kind;
        if (is_fortran) {
            spell_as_fortran(&token);
        }
        g_array_append_val(tokens, token);
    }
    add_edge(tokens);
    return pair_brackets(rk_tokens_span(tokens)) ? g_steal_pointer(&tokens) : NULL;
}

RkSpan rk_tokens_span(const RkTokens *tokens)
{
    return (RkSpan){&g_array_index(tokens, RkToken, 1),
                    &g_array_index(tokens, RkToken, tokens->len - 1)};
}

bool rk_token_is(const RkToken *token, const char *words)
{
    size_t length = strlen(token->word);
    for (const char *at = words; length > 0 && (at = strstr(at, token->word)); at++) {
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' ')) {
            return true;
        }
    }
    return false;
}

bool rk_token_ends_operand(const RkToken *token)
{
    return token->kind != RK_TOKEN_EDGE && token->kind != RK_TOKEN_OPEN &&
           token->kind != RK_TOKEN_OPERATOR;
}

bool rk_token_is_plain_name(const RkToken *token, bool is_fortran)
{
    return token->kind == RK_TOKEN_NAME && !rk_token_is(token + 1, "::") &&
           !rk_token_is(token - 1, is_fortran ? "% ::" : ". -> ::");
}

RkToken *rk_token_skip(RkToken *token)
{
    return (token->kind == RK_TOKEN_OPEN ? token->partner : token) + 1;
}

RkSpan rk_token_inside(RkToken *open)
{
    return (RkSpan){open + 1, open->partner};
}

RkToken *rk_span_find(RkSpan span, const char *words)
{
    for (RkToken *token = span.first; token < span.end; token = rk_token_skip(token)) {
        if (rk_token_is(token, words)) {
            return token;
        }
    }
    return NULL;
}

RkSpan rk_span_take(RkSpan *rest, const char *separator)
{
    RkToken *found = rk_span_find(*rest, separator);
    RkSpan part = {rest->first, found ? found : rest->end};
    rest->first = found ? found + 1 : rest->end;
    return part;
}

static char *join(RkSpan span, bool is_as_typed)
{
    GString *text = g_string_new(NULL);
    for (const RkToken *token = span.first; token < span.end; token++) {
        g_string_append(text, is_as_typed ? token->typed : token->written);
    }
    return g_strchug(g_string_free(text, false));
}

char *rk_span_join(RkSpan span)
{
    return join(span, false);
}

char *rk_span_quote(RkSpan span)
{
    return join(span, true);
}

static void overwrite(RkToken *token, RkTokenKind kind, const char *word, const char *text)
{
    RkToken changed = {kind, g_strdup(word), g_strdup(text), g_strdup(token->typed),
                       token->partner};
    token_clear(token);
    *token = changed;
}

// Several tokens become a pair of invisible brackets, so that every search passes over them.
void rk_span_replace(RkSpan span, const char *text)
{
    g_autofree char *spaced =
        g_strconcat(g_ascii_isspace(*span.first->written) ? " " : "", text, NULL);
    for (RkToken *token = span.first; token < span.end; token++) {
        overwrite(token, RK_TOKEN_TEXT, "", token == span.first ? spaced : "");
    }
    if (span.first + 1 < span.end) {
        span.first->kind = RK_TOKEN_OPEN;
        span.first->partner = span.end - 1;
        span.end[-1].kind = RK_TOKEN_CLOSE;
        span.end[-1].partner = span.first;
    }
}
