#include "node/symbols/secrets.h"

#include "common/base/text.h"

#include <string.h>

#define SECRET_WORDS "pass|pwd|(?<![a-z])pw(?![a-z])|secret|token|key|cred|auth|cookie|bearer"

bool rk_string_may_be_secret(const char *name, const char *text)
{
    const GRegexCompileFlags flags = G_REGEX_CASELESS | G_REGEX_RAW;
    return g_regex_match_simple(SECRET_WORDS, name, flags, 0) ||
           g_regex_match_simple("(" SECRET_WORDS ")\\w*[\"' ]*[=:]|://[^/ ]*:[^/ ]*(@|…)|"
                                "bearer |-----BEGIN",
                                text, flags, 0);
}

char *rk_locals_hide_secrets(const char *lines)
{
    g_auto(GStrv) names = g_strsplit(lines ? lines : "", "\n", -1);
    GString *shown = g_string_new(NULL);
    for (char **name = names; *name; name++) {
        char *value = strchr(*name, '=');
        if (value) {
            *value++ = '\0';
            bool is_hidden = strpbrk(value, "'\"") && rk_string_may_be_secret(*name, value);
            g_string_append_printf(shown, "%s=%s\n", *name, is_hidden ? RK_HIDDEN_TEXT : value);
        }
    }
    return g_string_free(shown, false);
}
