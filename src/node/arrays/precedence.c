#include "node/arrays/precedence.h"

#include "node/arrays/tokens.h"

#define LOOSER_THAN_NOT ".and. .or. .eqv. .neqv. .xor. , = :"

// Returns the last token of the operand of @prefix, or NULL if gdb finds that operand by itself.
static RkToken *find_last(RkToken *prefix)
{
    bool is_not = rk_token_is(prefix, ".not."), needs_brackets = false;
    if (!is_not && (!rk_token_is(prefix, "-") || rk_token_ends_operand(prefix - 1))) {
        return NULL;
    }
    RkToken *token = prefix + 1;
    for (; token->kind != RK_TOKEN_EDGE && token->kind != RK_TOKEN_CLOSE;
         token = rk_token_skip(token)) {
        bool is_infix = token->kind == RK_TOKEN_OPERATOR && rk_token_ends_operand(token - 1) &&
                        !rk_token_is(token, "% ::");
        if (is_infix &&
            (is_not ? rk_token_is(token, LOOSER_THAN_NOT) : !rk_token_is(token, "**"))) {
            break;
        }
        needs_brackets |= is_infix;
    }
    return needs_brackets ? token - 1 : NULL;
}

static void append(RkToken *token, const char *text)
{
    g_autofree char *before = token->written;
    token->written = g_strconcat(before, text, NULL);
}

char *rk_precedence_mend(const char *expression)
{
    g_autoptr(RkTokens) tokens = rk_tokens_new(expression, true);
    if (!tokens) {
        return g_strdup(expression);
    }
    RkSpan span = rk_tokens_span(tokens);
    for (RkToken *token = span.first; token < span.end; token++) {
        RkToken *last = find_last(token);
        if (last) {
            append(token, "(");
            append(last, ")");
        }
    }
    return rk_span_join(span);
}
