/* tokens.h: splits an expression in C, C++ or Fortran into tokens, so that parts of it can be
 * rewritten. It knows no more grammar than brackets. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    RK_TOKEN_EDGE, /* Stands before the first token and after the last. */
    RK_TOKEN_NAME,
    RK_TOKEN_VARIABLE, /* One of gdb's, which begins with "$". */
    RK_TOKEN_NUMBER,
    RK_TOKEN_TEXT,
    RK_TOKEN_OPEN,
    RK_TOKEN_CLOSE,
    RK_TOKEN_OPERATOR,
} RkTokenKind;

typedef struct RkToken RkToken;
struct RkToken {
    RkTokenKind kind;
    char *word;       /* In Fortran, in lower case. */
    char *written;    /* With the spaces before it. It is what rk_span_join() takes. */
    char *typed;      /* What that was at first. */
    RkToken *partner; /* Of a bracket. */
};

/** Tokens in a row, from @first to before @end. Its brackets are balanced. */
typedef struct {
    RkToken *first, *end;
} RkSpan;

/** An array of RkToken. */
typedef GArray RkTokens;

/** Returns NULL if the brackets of @text are not balanced, or nest too deeply. */
RkTokens *rk_tokens_new(const char *text, bool is_fortran);
RkSpan rk_tokens_span(const RkTokens *tokens);

/** Tests whether @token is one of the space-separated @words. */
bool rk_token_is(const RkToken *token, const char *words);

/** Tests whether an operand ends with @token, so that a "-" or "*" after it has two operands. */
bool rk_token_ends_operand(const RkToken *token);

/** Tests whether @token is a name that stands alone, and not as a member or with a scope. */
bool rk_token_is_plain_name(const RkToken *token, bool is_fortran);

/** Returns the token after @token, or after its partner if it opens a bracket. */
RkToken *rk_token_skip(RkToken *token);

/** Returns what is between the bracket @open and its partner. */
RkSpan rk_token_inside(RkToken *open);

/** Returns the first of @words that is in no bracket of @span, or NULL. */
RkToken *rk_span_find(RkSpan span, const char *words);

/** Returns the part of *@rest before its first @separator, and takes both off. */
RkSpan rk_span_take(RkSpan *rest, const char *separator);

static inline bool rk_span_is_empty(RkSpan span)
{
    return span.first >= span.end;
}

char *rk_span_join(RkSpan span);

/** Returns @span as the user has typed it. */
char *rk_span_quote(RkSpan span);

/** Makes @span one operand that is written as @text. */
void rk_span_replace(RkSpan span, const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkTokens, g_array_unref)
