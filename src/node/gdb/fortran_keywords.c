#include "node/gdb/fortran_keywords.h"

#define KEYWORDS                                                                                   \
    "abs allocated associated ceiling character cmplx complex floor integer kind lbound loc "      \
    "logical mod modulo precision rank real shape single size ubound"

bool rk_fortran_is_keyword(const RkToken *token)
{
    return rk_token_is(token, KEYWORDS);
}

const char *rk_fortran_escape(RkExpressionSite *site, const RkToken *token, const char *expression)
{
    RkValueQuery *query = &site->query;
    const char *variable = rk_site_new_variable(site), *set = "with language c -- set var";
    if (!site->has_frame ||
        rk_query_try(query, set, rk_query_printf(query, "%s = &%s", variable, expression))) {
        return rk_query_printf(query, "(*%s)", variable);
    }
    if (site->is_kept || rk_token_is(token + 1, "=")) {
        rk_site_fail(site, "%s is not in memory", token->word);
    }
    rk_query_ask(query, set, rk_query_printf(query, "%s = %s", variable, expression));
    return variable;
}

const char *rk_fortran_select_member(RkExpressionSite *site, const char *record,
                                     const RkToken *member)
{
    RkValueQuery *query = &site->query;
    if (!rk_fortran_is_keyword(member)) {
        return rk_query_printf(query, "%s%%%s", record, member->word);
    }
    const char *pointer = rk_site_new_variable(site);
    if (site->has_frame) {
        rk_query_ask(query, "set var", rk_query_printf(query, "%s = &(%s)", pointer, record));
    }
    return rk_fortran_escape(site, member, rk_query_printf(query, "%s->%s", pointer, member->word));
}
