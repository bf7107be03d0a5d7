#include "gdb/types.h"

#include "base/text.h"

#include <string.h>

// The first that fits counts. They are regular expressions on the type without its members.
static const struct {
    const char *pattern;
    int form;
    const char *kind;
} rules[] = {
    {"^(const )?char \\[\\d+\\]$|^character(\\*\\d+)?$", RK_TYPE_CHARACTERS},
    {"^(const )?char \\*$", RK_TYPE_C_STRING},
    {"\\(\\*|\\*$|^PTR TO|^(const )?union|\\(kind=16\\)$|_(int|[Ff]loat|Decimal)128|vector<bool",
     RK_TYPE_OTHER},
    {"\\]$", RK_TYPE_ARRAY},
    {"^(const )?class std::(__\\w+::)?basic_string<char,", RK_TYPE_STRING},
    {"^(const )?class std::(__\\w+::)?vector<", RK_TYPE_VECTOR},
    {"^(const )?struct std::(__\\w+::)?array<", RK_TYPE_STD_ARRAY},
    {"^(const )?(struct|class) std::(__\\w+::)?complex<|^(const )?(_C|c)omplex\\b", RK_TYPE_COMPLEX,
     "real"},
    {"^(const )?(struct|class) std::(?!pair<)", RK_TYPE_OTHER},
    {"^(const )?(struct|class|Type)\\b", RK_TYPE_RECORD},
    {"^[\\w ]*\\b(float|double)$|^real\\b", RK_TYPE_NUMBER, "real"},
    {"^[\\w ]*\\b(unsigned|_?[Bb]ool)\\b[\\w ]*$|^logical\\b", RK_TYPE_NUMBER, "unsigned"},
    {"^[\\w ]*\\b(int|long|short|char|wchar_t)$|^(const )?enum\\b|^integer\\b", RK_TYPE_NUMBER,
     "signed"},
};

static char *remove_all(const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    return g_regex_replace_literal(regex, text, -1, 0, "", 0, NULL);
}

// Reads "(0:11,3)". Returns false if a bound is unknown, as in an array that is not allocated.
static bool read_bounds(const char *text, RkType *type)
{
    for (char *at = (char *)text; *at != ')' && type->n_axes < RK_MAX_DIMENSIONS;) {
        int64_t lower = 1, upper = g_ascii_strtoll(at + 1, &at, 10);
        if (*at == ':' && g_ascii_isdigit(at[-1])) {
            lower = upper;
            upper = g_ascii_strtoll(at + 1, &at, 10);
        }
        if (!g_ascii_isdigit(at[-1]) || !*at || !strchr(",)", *at)) {
            return false;
        }
        type->axes[type->n_axes++] = (RkAxis){MAX(upper - lower + 1, 0), lower};
    }
    return true;
}

RkType rk_type_parse(const char *printed, bool is_fortran)
{
    g_autofree char *text = remove_all(
        printed,
        is_fortran
            ? "^type = |\\n.*End Type \\w*|, allocatable|\\s+$"
            : "^type = |@\\w+ |\\bvolatile | ?(: [^{]*)?\\{.*\\}|( const| restrict| ?&)*\\s*$");
    RkType type = {.printed = rk_text_intern(printed), .name = rk_text_intern(text)};
    if (g_regex_match_simple("^type = (const )?@(?!register)", printed, G_REGEX_RAW, 0)) {
        const char *at = strchr(printed, '@');
        type.space = rk_text_intern_printf("%.*s", (int)strcspn(at, " "), at);
    }
    const char *bounds = is_fortran ? g_strrstr(text, " (") : NULL;
    if (bounds && !g_str_has_prefix(text, "PTR TO")) {
        type.form = read_bounds(bounds + 1, &type) ? RK_TYPE_ARRAY : RK_TYPE_OTHER;
        return type;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (g_regex_match_simple(rules[i].pattern, text, G_REGEX_RAW, 0)) {
            type.form = rules[i].form;
            type.kind = rk_text_intern(rules[i].kind);
            break;
        }
    }
    if (type.form == RK_TYPE_ARRAY) {
        const char *first = strrchr(text, '[');
        while (first && first > text && first[-1] == ']') {
            first = memrchr(text, '[', first - text);
        }
        type.n_axes = 1;
        type.axes[0].count = first ? g_ascii_strtoll(first + 1, NULL, 10) : 0;
        type.form = first && g_ascii_isdigit(first[1]) ? RK_TYPE_ARRAY : RK_TYPE_OTHER;
    }
    return type;
}
