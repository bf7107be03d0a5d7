#include "node/symbols/secrets.h"

#include "common/base/text.h"

#include <string.h>

#define SECRET_WORDS "pass|pwd|(?<![a-z])pw(?![a-z])|secret|token|key|cred|auth|cookie|bearer"

// The tokens of Hugging Face, GitHub, GitLab, OpenAI and others, Slack, AWS and Google, and a JWT.
#define TOKEN_SHAPES                                                                               \
    "(?-i)\\b((hf|gh[opsur])_[A-Za-z0-9]{20}|(github_pat_|glpat-|sk-|xox[abp]-|wandb_v1_)[\\w-]{"  \
    "20}|"                                                                                         \
    "A[KS]IA[A-Z0-9]{16}|(AIza|eyJ)[\\w-]{17})"

bool rk_string_may_be_secret(const char *name, const char *text)
{
    const GRegexCompileFlags flags = G_REGEX_CASELESS | G_REGEX_RAW;
    return g_regex_match_simple(SECRET_WORDS, name, flags, 0) ||
           g_regex_match_simple("(" SECRET_WORDS ")\\w*[\"' ]*[=:]|://[^/ ]*:[^/ ]*(@|…)|"
                                "bearer |-----BEGIN|" TOKEN_SHAPES,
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
