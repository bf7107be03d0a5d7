#include "node/gdb/constants.h"

#include "common/base/text.h"
#include "node/gdb/python_variables.h"

#include <string.h>

// Returns gdb's printed @value as a constant in C, or NULL if it is no number or whole string.
static char *format_constant(const char *value, bool is_real)
{
    // These are gdb's own words. A character is printed as 120 'x'.
    if (rk_text_matches(value, "true false")) {
        return g_strdup(*value == 't' ? "1" : "0");
    }
    if (rk_text_matches(value, "inf -inf")) {
        return g_strdup(*value == '-' ? "-1.0 / 0" : "1.0 / 0");
    }
    if (g_regex_match_simple("^-?\\d+( '.+')?$", value, G_REGEX_RAW, 0)) {
        return g_strdup_printf("%.*s%s", (int)strcspn(value, " "), value, is_real ? ".0" : "");
    }
    bool is_constant = g_regex_match_simple(
        "^(-?\\d+(\\.\\d+)?(e[-+]\\d+)?|\"(?:\\\\.|[^\"\\\\])*+\")$", value, G_REGEX_RAW, 0);
    return is_constant && !g_str_equal(value, RK_PYTHON_PLACEHOLDER) ? g_strdup(value) : NULL;
}

char *rk_constant_format(const char *value, const char *described)
{
    // These are gdb's own words: "type = long".
    const char *equals = strstr(described, "= "), *type = equals ? equals + strlen("= ") : "";
    type = g_str_equal(type, "real(kind=4)") ? "float" : type;
    bool is_real = g_regex_match_simple("(?i)float|double|real", type, G_REGEX_RAW, 0),
         is_c_type = g_regex_match_simple(
             "^((unsigned|signed|char|short|int|long|float|double) ?)+$", type, G_REGEX_RAW, 0),
         needs_cast = is_c_type && !rk_text_matches(type, "int double");
    // In another output radix a negative number is printed without its sign.
    if (g_regex_match_simple("^0(x[0-9a-f]+|[0-7]+)$", value, G_REGEX_RAW, 0)) {
        return is_c_type ? g_strdup_printf("(%s)(%s)", type, value) : NULL;
    }
    g_autofree char *constant = equals ? format_constant(value, is_real) : NULL;
    return constant && needs_cast ? g_strdup_printf("(%s)(%s)", type, constant)
                                  : g_steal_pointer(&constant);
}
