#include "node/gdb/fortran_keywords.h"

#include "node/gdb/fortran_pointers.h"

#define SET_IN_C "with language c -- set var"
#define KEYWORDS                                                                                   \
    "abs allocated associated ceiling character cmplx complex floor integer kind lbound loc "      \
    "logical mod modulo precision rank real shape single size ubound"

bool rk_fortran_is_keyword(const RkToken *token)
{
    return rk_token_is(token, KEYWORDS);
}

const char *rk_fortran_copy(RkExpressionSite *site, const char *expression)
{
    const char *variable = rk_site_new_variable(site);
    if (site->has_frame) {
        rk_query_ask(&site->query, SET_IN_C,
                     rk_query_printf(&site->query, "%s = %s", variable, expression));
    }
    return variable;
}

const char *rk_fortran_escape(RkExpressionSite *site, RkToken *token, const char *expression)
{
    RkValueQuery *query = &site->query;
    const char *variable = rk_site_new_variable(site);
    if (!site->has_frame ||
        rk_query_try(query, SET_IN_C, rk_query_printf(query, "%s = &%s", variable, expression))) {
        return rk_fortran_follow(site, variable, token);
    }
    if (site->is_kept || rk_token_is(token + 1, "=")) {
        rk_site_fail(site, "%s is not in memory", token->word);
    }
    return rk_fortran_copy(site, expression);
}

const char *rk_fortran_spell_member(RkExpressionSite *site, const char *record,
                                    const RkToken *member)
{
    RkValueQuery *query = &site->query;
    const char *pointer = rk_site_new_variable(site);
    if (site->has_frame) {
        bool is_pointer = rk_query_type(query, record).form == RK_TYPE_POINTER;
        rk_query_ask(query, "set var",
                     rk_query_printf(query, "%s = %s(%s)", pointer, is_pointer ? "" : "&", record));
    }
    return rk_query_printf(query, "%s->%s", pointer, member->word);
}

const char *rk_fortran_select_member(RkExpressionSite *site, const char *record,
                                     const RkToken *member)
{
    RkValueQuery *query = &site->query;
    if (!rk_fortran_is_keyword(member)) {
        return rk_query_printf(query, "%s%%%s", record, member->word);
    }
    const char *address =
        rk_query_printf(query, "&%s", rk_fortran_spell_member(site, record, member));
    return rk_query_printf(query, "(*%s)", rk_fortran_copy(site, address));
}
