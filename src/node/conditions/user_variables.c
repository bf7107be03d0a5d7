#include "node/conditions/user_variables.h"

#include "common/base/truth_values.h"
#include "node/conditions/operators.h"

RkTerm rk_user_variable_compile(RkSite *site, const char *name)
{
    if (!site->is_constant || !site->is_constant(site->data, name)) {
        return rk_term_unknown(RK_TRAP_NAME);
    }
    if (!site->ask) {
        return rk_term_integer(site, 1, sizeof(int), true); // Only the path is being predicted.
    }
    g_autofree char *value = rk_site_ask(site, "%s", name),
                    *bytes = rk_site_ask(site, "sizeof(%s)", name);
    if (!value || !bytes ||
        !g_regex_match_simple("^-?(0|[1-9]\\d*)(\\.\\d+)?(e[-+]\\d+)?$", value, 0, 0) ||
        !g_regex_match_simple("^[48]$", bytes, 0, 0)) {
        return rk_term_unknown(RK_TRAP_NAME);
    }
    uint8_t size = g_ascii_digit_value(*bytes);
    g_autofree char *is_real = rk_site_ask(site, "(%s*0+1)/2>0", name),
                    *is_signed = rk_site_ask(site, "%s*0-1<0", name);
    if (!is_real || !is_signed) {
        return rk_term_unknown(RK_TRAP_NAME);
    }
    if (rk_truth_parse(is_real)) {
        return (RkTerm){RK_TERM_REAL, .size = size,
                        .value =
                            rk_formula_real(site->formulas, g_ascii_strtod(value, NULL), size)};
    }
    return rk_term_integer(site,
                           *value == '-' ? (uint64_t)g_ascii_strtoll(value, NULL, 10)
                                         : g_ascii_strtoull(value, NULL, 10),
                           size, rk_truth_parse(is_signed));
}
