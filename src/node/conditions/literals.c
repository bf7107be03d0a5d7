#include "node/conditions/literals.h"

#include "common/base/text.h"
#include "node/conditions/operators.h"

#include <errno.h>
#include <string.h>

// Returns the text at *@at that @pattern matches, and moves past it; or NULL.
static char *take(const char **at, const char *pattern)
{
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_ANCHORED | G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    char *text = g_regex_match(regex, *at, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
    *at += text ? strlen(text) : 0;
    return text;
}

// In Fortran too, gdb takes every real for a double.
static RkTerm read_real(RkSite *site, char *text)
{
    char *suffix;
    double value = g_ascii_strtod(g_strdelimit(text, "dD", 'e'), &suffix);
    uint8_t size = *suffix ? sizeof(float) : sizeof(double);
    return (RkTerm){RK_TERM_REAL, .value = rk_formula_real(site->formulas, value, size),
                    .size = size};
}

static RkTerm read_integer(RkSite *site, const char *text)
{
    char *suffix;
    errno = 0;
    uint64_t value = g_ascii_strtoull(text, &suffix, 0);
    bool is_decimal = *text != '0', is_unsigned = strpbrk(suffix, "uU");
    // gdb's versions disagree on a decimal number that fits only an unsigned int.
    if (errno || g_ascii_isdigit(*suffix) || (site->is_fortran && !is_decimal && value) ||
        (is_decimal && !*suffix && value > INT32_MAX && value <= UINT32_MAX)) {
        return rk_term_unknown(RK_TRAP_TYPE);
    }
    bool is_long = strpbrk(suffix, "lL") || value > UINT32_MAX;
    return rk_term_integer(site, value, is_long ? sizeof(int64_t) : sizeof(int32_t),
                           !is_unsigned && value <= (is_long ? INT64_MAX : INT32_MAX));
}

static RkTerm named(RkTerm term)
{
    term.has_names = true;
    return term;
}

bool rk_literal_parse(RkSite *site, const char **at, RkTerm *term)
{
    g_autofree char *text = NULL;
    bool is_fortran = site->is_fortran;
    if (!g_ascii_isdigit(**at) && !strchr(".'\"", **at)) {
        return false;
    }
    if ((text =
             take(at, is_fortran ? "(\\d+\\.(?![a-z]{2})\\d*|\\.\\d+|\\d+(?=[de]))([de][-+]?\\d+)?"
                                 : "(\\d+\\.\\d*|\\.\\d+|\\d+(?=e))(e[-+]?\\d+)?f?"))) {
        *term = read_real(site, text);
    } else if ((text = take(at, is_fortran ? "\\d+" : "(0x[0-9a-f]+|\\d+)[ul]*"))) {
        *term = read_integer(site, text);
    } else if (is_fortran && (text = take(at, "\\.(true|false)\\."))) {
        *term = named(rk_term_integer(site, g_ascii_tolower(text[1]) == 't', sizeof(int), true));
    } else if (!is_fortran && (text = take(at, "'([ -&(-\\[\\]-~]|\\\\[0nt\\\\'])'"))) {
        g_autofree char *plain = g_strcompress(text + 1);
        *term = named(rk_term_integer(site, (uint8_t)*plain, sizeof(char), true));
    } else if ((text = take(at, is_fortran ? "'[^']*'|\"[^\"]*\"" : "\"([^\"\\\\]|\\\\.)*\""))) {
        *term = rk_term_unknown(RK_TRAP_TYPE);
    }
    // A number's kind, as in 1.0_wp, is dropped before gdb sees it.
    if (text && is_fortran && **at == '_') {
        g_free(take(at, "_\\w+"));
    }
    return text != NULL;
}

bool rk_literal_parse_cast(const char **at, RkTerm *type)
{
    g_autofree char *words =
        **at == '(' ? take(at, "(?-i)\\((\\s*(signed|unsigned|char|short|int|long)\\b)+\\s*\\)|"
                               "\\(\\s*(float|double)\\s*\\)")
                    : NULL;
    if (!words) {
        return false;
    }
    *type =
        (RkTerm){strstr(words, "float") || strstr(words, "double") ? RK_TERM_REAL : RK_TERM_INTEGER,
                 .size = strstr(words, "long") || strstr(words, "double") ? 8
                         : strstr(words, "char")                          ? 1
                         : strstr(words, "short")                         ? 2
                                                                          : 4};
    type->is_signed = type->kind == RK_TERM_INTEGER && !strstr(words, "unsigned");
    return true;
}

RkTerm rk_literal_from_word(RkSite *site, const char *word)
{
    return !site->is_fortran && rk_text_matches(word, "true false nullptr")
               ? named(rk_term_integer(site, *word == 't', sizeof(int), true))
               : rk_term_unknown(RK_TRAP_NAME);
}
