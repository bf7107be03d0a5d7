#include "node/gdb/function_operands.h"

#include <inttypes.h>
#include <string.h>

#define COMPARISONS "== != /= < <= > >= .eq. .ne. .lt. .le. .gt. .ge."
#define NEEDS_NUMBERS "* / % **"

// Tests whether @token is a name whose own value is an operand.
static bool is_bare_name(const RkToken *token, bool is_fortran)
{
    return rk_token_is_plain_name(token, is_fortran) && token[1].kind != RK_TOKEN_OPEN &&
           !rk_token_is(token + 1, is_fortran ? "%" : ". ->") &&
           !(rk_token_is(token - 1, "& *") && !rk_token_ends_operand(token - 2));
}

static RkToken *skip_sign(RkToken *token)
{
    return token + rk_token_is(token, "- +");
}

// Returns what the name @token is compared or computed with, or NULL. C may add to an address.
static RkToken *find_other(RkToken *token, bool is_fortran)
{
    const char *operators =
        is_fortran ? COMPARISONS " " NEEDS_NUMBERS " + -" : COMPARISONS " " NEEDS_NUMBERS;
    if (!is_bare_name(token, is_fortran)) {
        return NULL;
    }
    return rk_token_is(token + 1, operators)   ? skip_sign(token + 2)
           : rk_token_is(token - 1, operators) ? token - 2
                                               : NULL;
}

bool rk_function_operands_may_be_in(RkSpan span, bool is_fortran)
{
    for (RkToken *token = span.first; token < span.end; token++) {
        if (find_other(token, is_fortran)) {
            return true;
        }
    }
    return false;
}

static bool is_code(RkValueQuery *query, uint64_t address)
{
    const char *symbol =
        address ? rk_query_try(query, "info symbol", rk_query_printf(query, "%#" PRIx64, address))
                : NULL;
    return symbol && g_regex_match_simple(" in section \\.(text|plt)", symbol, G_REGEX_RAW, 0);
}

// Of gdb's commands, only this one compiles an expression for a place where no thread is. It lists
// bytecode for that line in each inferior, which for a fixed address is a constant. That is 0 for a
// function with debug information.
static bool is_function_without_frame(RkExpressionSite *site, const char *name)
{
    RkValueQuery *query = &site->query;
    const char *code = rk_query_try(query, "maintenance agent-eval",
                                    rk_query_printf(query, "-at %s, &%s", site->line, name));
    g_auto(GStrv) parts =
        g_regex_split_simple("\\n +0 +const\\d+ (\\d+)\\n(?: +\\d+ +ref64\\n)? +\\d+ +end\\n",
                             code ? code : "", G_REGEX_RAW, 0);
    for (size_t i = 1; i < g_strv_length(parts); i += 2) {
        if (g_str_equal(parts[i], "0") || is_code(query, g_ascii_strtoull(parts[i], NULL, 10))) {
            return true;
        }
    }
    return false;
}

bool rk_function_is_named(RkExpressionSite *site, const char *name)
{
    if (!site->has_frame) {
        return site->line && is_function_without_frame(site, name);
    }
    // Most names have a type that rules it out at once.
    const char *type = rk_query_try(&site->query, "whatis", name);
    return type && strpbrk(type, "(<") &&
           is_code(&site->query, rk_query_address(&site->query, name));
}

// Only a pointer can be compared with a function, and Fortran has no such comparison.
static bool is_number(RkExpressionSite *site, const RkToken *token)
{
    if (site->is_fortran || token->kind == RK_TOKEN_NUMBER) {
        return true;
    }
    bool is_simple = is_bare_name(token, false) || token->kind == RK_TOKEN_VARIABLE;
    const char *type =
        site->has_frame && is_simple ? rk_query_try(&site->query, "ptype/rmt", token->word) : NULL;
    return type && rk_type_parse(type, false).form == RK_TYPE_NUMBER;
}

void rk_function_operands_check(RkExpressionSite *site, RkSpan span)
{
    for (RkToken *token = span.first; token < span.end; token++) {
        const RkToken *other = find_other(token, site->is_fortran);
        if (other && rk_function_is_named(site, token->word) && is_number(site, other)) {
            rk_site_fail(site,
                         "%s is a function here, not a variable, so it cannot be compared with a "
                         "number; write &%s for its address",
                         token->word, token->word);
        }
    }
}
