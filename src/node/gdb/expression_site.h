/* expression_site.h: where one of the user's expressions is to be evaluated, and questions to gdb
 * about it. For the files behind expression.h. */
#pragma once

#include "node/arrays/tokens.h"
#include "node/gdb/value_query.h"

typedef struct {
    RkValueQuery query; /* Has the inferior, the thread, and the language in its shape. */
    bool is_fortran;
    bool has_frame; /* Otherwise no thread is at the address, and nothing can be evaluated. */
    bool is_kept;   /* gdb keeps the expression, and evaluates it whenever it likes. */

    uint64_t address;     /* 0 if it is unknown. */
    const char *function; /* The frame's, or NULL. */
    const char *line;     /* Without a frame: the place as gdb takes it, or NULL. */

    bool is_fleeting; /* The rewritten expression holds values of this moment. */
} RkExpressionSite;

/** Makes the site's query fail with a sentence for the user, unless it has failed already. */
void rk_site_fail(RkExpressionSite *site, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** As rk_span_join() and rk_span_quote(), but the query owns the text. The first is for gdb, and
 * has Fortran's precedence spelled out. */
const char *rk_site_join(const RkExpressionSite *site, RkSpan span);
const char *rk_site_quote(const RkExpressionSite *site, RkSpan span);

/** Returns the name of a variable of gdb's, with its "$", that no expression in use has. */
const char *rk_site_new_variable(RkExpressionSite *site);
