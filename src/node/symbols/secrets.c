#include "node/symbols/secrets.h"

#include <glib.h>

#define SECRET_WORDS "pass|pwd|(?<![a-z])pw(?![a-z])|secret|token|key|cred|auth|cookie|bearer"

bool rk_string_may_be_secret(const char *name, const char *text)
{
    const GRegexCompileFlags flags = G_REGEX_CASELESS | G_REGEX_RAW;
    return g_regex_match_simple(SECRET_WORDS, name, flags, 0) ||
           g_regex_match_simple("(" SECRET_WORDS ")\\w*[\"' ]*[=:]|://[^/ ]*:[^/ ]*(@|…)|"
                                "bearer |-----BEGIN",
                                text, flags, 0);
}
