#include "node/gdb/fortran_pointers.h"

static bool is_in_subscripts(const RkToken *token)
{
    for (; token->kind != RK_TOKEN_EDGE; token--) {
        if (token->kind == RK_TOKEN_CLOSE) {
            token = token->partner;
        } else if (token->kind == RK_TOKEN_OPEN && rk_token_ends_operand(token - 1)) {
            return true;
        }
    }
    return false;
}

const char *rk_fortran_follow(RkExpressionSite *site, const char *pointer, RkToken *last)
{
    RkValueQuery *query = &site->query;
    const char *target = rk_query_printf(query, "(*%s)", pointer);
    // gdb follows a pointer by itself to an element or a component.
    if (rk_token_is(last + 1, "(")) {
        return rk_span_find(rk_token_inside(last + 1), ": ::") ? target : pointer;
    }
    bool has_component = rk_token_is(last + 1, "%");
    if (!site->has_frame || !(has_component || is_in_subscripts(last))) {
        return target;
    }
    RkType type = rk_query_type(query, target);
    if (has_component || type.form != RK_TYPE_NUMBER || site->is_kept) {
        return has_component && type.form == RK_TYPE_RECORD ? pointer : target;
    }
    const char *copy = rk_site_new_variable(site);
    rk_query_ask(query, "set var", rk_query_printf(query, "%s = %s", copy, target));
    return copy;
}
