#include "node/gdb/read_only.h"

#include "common/protocol/value_messages.h"
#include "node/arrays/reduction.h"
#include "node/doctor/paths.h"
#include "node/gdb/inferior_commands.h"

#include <string.h>

void rk_read_only_set(RkInferior *inferior, bool is_read_only)
{
    rk_gdb_set_read_only(rk_gdb_of(inferior), is_read_only);
}

// Tests whether the "=" at @token is that of an array function's keyword, as in sum(u, mask=u>0).
static bool follows_keyword(const RkToken *token)
{
    if (!rk_token_is(token - 1, "mask dim") || !rk_token_is(token - 2, ",")) {
        return false;
    }
    while (token->kind != RK_TOKEN_EDGE && token->kind != RK_TOKEN_OPEN) {
        token = (token->kind == RK_TOKEN_CLOSE ? token->partner : token) - 1;
    }
    return token->kind == RK_TOKEN_OPEN && rk_reduction_find(token - 1);
}

static bool assigns_in_fortran(const char *expression)
{
    g_autoptr(RkTokens) tokens = rk_tokens_new(expression, true);
    if (!tokens) {
        return rk_expression_may_assign(expression);
    }
    RkSpan span = rk_tokens_span(tokens);
    for (const RkToken *token = span.first; token < span.end; token++) {
        if (rk_token_is(token, "=") && !follows_keyword(token)) {
            return true;
        }
    }
    return false;
}

static bool assigns_in_c(RkInferior *inferior, const char *expression)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = rk_inferior_console(inferior, batch, "macro expand %s", expression);
    rk_mi_batch_await(batch);
    return rk_expression_may_assign(call->error ? expression : call->console->str);
}

const char *rk_read_only_check(RkInferior *inferior, const char *expression)
{
    // Since gdb 14, this function of its own runs any command.
    if (strstr(expression, "$_shell")) {
        return RK_GDB_WOULD_CALL;
    }
    bool assigns = rk_path_is_fortran(inferior->place.file) ? assigns_in_fortran(expression)
                                                            : assigns_in_c(inferior, expression);
    return assigns ? RK_GDB_WOULD_ASSIGN : NULL;
}
