#include "node/runtimes/incidental_calls.h"

#include "common/base/text.h"
#include "node/symbols/names.h"

#include <string.h>

static char *make_plain(const char *function)
{
    GString *name =
        g_string_new(g_str_has_prefix(function, "__pyx_") ? function : rk_name_shorten(function));
    g_string_replace(name, "<…>", "", 0);
    return g_strchomp(g_string_free(name, false));
}

// Returns the class of the constructor @plain, or NULL. It points into @plain.
static const char *find_class(const char *plain)
{
    const char *last = rk_name_last(plain);
    g_autofree char *twice = g_strdup_printf("%s::%s", last, last);
    return g_str_has_suffix(plain, twice) ? last : NULL;
}

bool rk_function_is_generated(const char *function)
{
    return rk_text_matches(function, "__pyx_* __Pyx_* _GLOBAL__sub_I_*") &&
           !rk_text_matches(function, "__pyx_pf_* __pyx_f_* __pyx_gb_* __pyx_lambda*") &&
           !(g_str_has_prefix(function, "__pyx_fuse_") && strstr(function, "__pyx_f_"));
}

bool rk_step_is_incidental(const char *function, const RkStatement *statement)
{
    g_autofree char *plain = make_plain(function);
    const char *last = rk_name_last(plain), *class = find_class(plain), *code = statement->code;
    bool has_calls = !code || statement->calls->len > 0;
    if (class && code) {
        g_autofree char *escaped = g_regex_escape_string(class, -1);
        g_autofree char *written = g_strdup_printf(
            "\\b%s\\b(<[^()]*>)?\\s*\\w*\\s*[({>]|\\bnew\\s+[\\w:]*%s\\b", escaped, escaped);
        return has_calls && !g_regex_match_simple(written, code, G_REGEX_RAW, 0);
    }
    if (*last == '~') {
        return !code || !strstr(code, "delete");
    }
    if (g_str_equal(last, "operator*")) {
        return !code || g_regex_match_simple("(^|[^\\w\\s)\\]])\\s*\\*", code, G_REGEX_RAW, 0);
    }
    return class || g_str_equal(last, "operator->") || strstr(plain, "operator ") ||
           (has_calls && g_str_equal(last, "operator="));
}

static bool has_word(const char *code, const char *word)
{
    g_autofree char *escaped = g_regex_escape_string(word, -1),
                    *pattern = g_strdup_printf("\\b%s\\b", escaped);
    return g_regex_match_simple(pattern, code, G_REGEX_RAW, 0);
}

bool rk_function_is_made_by_macro(const char *function, const RkStatement *statement)
{
    g_autofree char *plain = make_plain(function);
    return statement->code && !rk_function_is_call_operator(function) &&
           g_regex_match_simple("^\\s*[A-Z][A-Z0-9_]+\\s*\\([^{]*$", statement->code, G_REGEX_RAW,
                                0) &&
           !has_word(statement->code, rk_name_last(plain));
}

bool rk_function_is_call_operator(const char *function)
{
    g_autofree char *plain = make_plain(function);
    return g_str_has_suffix(plain, "operator()");
}
