#include "node/gdb/expression_site.h"

#include "node/arrays/precedence.h"

#include <string.h>

enum {
    N_REUSED_VARIABLES = 1024, // Far more than are sent to gdb before one of them is evaluated.
};

void rk_site_fail(RkExpressionSite *site, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    rk_query_fail(&site->query, rk_omission(RK_OMIT_DEBUGGER_ERROR, message));
}

const char *rk_site_join(const RkExpressionSite *site, RkSpan span)
{
    g_autofree char *text = rk_span_join(span),
                    *mended = site->is_fortran && (strcasestr(text, ".not.") || strstr(text, "**"))
                                  ? rk_precedence_mend(text)
                                  : NULL;
    return g_string_chunk_insert(site->query.texts, mended ? mended : text);
}

const char *rk_site_quote(const RkExpressionSite *site, RkSpan span)
{
    g_autofree char *text = rk_span_quote(span);
    return g_string_chunk_insert(site->query.texts, text);
}

const char *rk_site_new_variable(RkExpressionSite *site)
{
    static const RkInferiorPart counter = {sizeof(uint32_t)};
    RkInferior *inferior = site->query.inferior;
    uint32_t number = ++*(uint32_t *)rk_inferior_part(inferior, &counter);
    site->is_fleeting = true;
    return rk_query_printf(&site->query, "$_rankle_%s_%d_%u", site->is_kept ? "kept" : "value",
                           inferior->number, site->is_kept ? number : number % N_REUSED_VARIABLES);
}
