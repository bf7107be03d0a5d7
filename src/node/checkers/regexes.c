#include "node/checkers/regexes.h"

GPtrArray *rk_regexes_new(const char *const *patterns, size_t count)
{
    GPtrArray *regexes = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    for (size_t i = 0; i < count; i++) {
        rk_regexes_add(regexes, patterns[i]);
    }
    return regexes;
}

GRegex *rk_regexes_add(GPtrArray *regexes, const char *pattern)
{
    GRegex *regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_assert(regex);
    g_ptr_array_add(regexes, regex);
    return regex;
}

gboolean rk_regexes_match(const GPtrArray *regexes, size_t index, const char *text)
{
    return text && g_regex_match(regexes->pdata[index], text, 0, NULL);
}
