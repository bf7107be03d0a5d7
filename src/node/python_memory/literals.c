#include "node/python_memory/literals.h"

#include <string.h>

RkOperand rk_literal_read_number(RkHeapReading *reading, const char **text)
{
    const char *start = *text, *prefixes = "box";
    const char *prefix =
        start[0] == '0' && start[1] ? strchr(prefixes, g_ascii_tolower(start[1])) : NULL;
    g_autoptr(GString) digits = g_string_new(NULL);
    const char *at = prefix ? start + 2 : start;
    for (; g_ascii_isalnum(*at) || *at == '_' || *at == '.' ||
           (!prefix && (*at == '+' || *at == '-') && g_ascii_tolower(at[-1]) == 'e');
         at++) {
        g_string_append_len(digits, at, *at != '_');
    }
    *text = at;
    RkOperand number = {RK_OPERAND_INT};
    bool is_valid;
    if (!prefix && strpbrk(digits->str, ".eE")) {
        char *end;
        number = (RkOperand){RK_OPERAND_FLOAT, .real = g_ascii_strtod(digits->str, &end)};
        is_valid = !*end;
    } else {
        guint base = prefix ? (guint[]){2, 8, 16}[prefix - prefixes] : 10;
        is_valid = g_ascii_string_to_signed(digits->str, base, 0, INT64_MAX, &number.integer, NULL);
    }
    return is_valid ? number : rk_reading_need(reading, RK_PYTHON_NEED_SYNTAX, start);
}

RkOperand rk_literal_read_string(RkHeapReading *reading, const char **text)
{
    static const char escapes[] = "\\'\"nrt", meanings[] = "\\'\"\n\r\t";
    const char *start = *text, *at = start + 1;
    g_autoptr(GString) contents = g_string_new(NULL);
    for (; *at != *start; at++) {
        const char *escape = *at == '\\' && at[1] ? strchr(escapes, at[1]) : NULL;
        if (!*at || (*at == '\\' && !escape)) {
            return rk_reading_need(reading, RK_PYTHON_NEED_SYNTAX, start);
        }
        g_string_append_len(contents, escape ? &meanings[escape - escapes] : at, 1);
        at += escape != NULL;
    }
    *text = at + 1;
    return rk_operand_from_utf8(reading, contents->str);
}
