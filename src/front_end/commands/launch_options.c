#include "front_end/commands/launch_options.h"

#include "common/base/error.h"
#include "common/base/text.h"

#include <string.h>

typedef struct {
    const char *brief, *name;
    bool may_follow_program; // In its brief form.
} Option;

// Each takes a value.
static const Option options[] = {
    {"-a", "--args", true}, {"-g", "--launcher-args", true},
    {"-l", "--launcher"},   {"-i", "--launcher-input"},
    {"-d", "--workdir"},    {"-e", "--env"},
};

// Rankle finds out by itself whether a program has kernels, and whether it uses MPI.
static const char needless_options[] = "--gpu --non-mpi --debug";

// Splits @text where a shell would, and keeps the quotes.
static GPtrArray *split_words(const char *text)
{
    g_autoptr(GRegex) regex =
        g_regex_new("(?:\"(?:\\\\.|[^\"\\\\])*+\"|'[^']*+'|\\\\.|\\S)++", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_ptr_array_add(words, g_match_info_fetch(match, 0));
    }
    g_ptr_array_add(words, NULL);
    return words;
}

// Returns the option that @words begin with, or NULL. Sets @value, to NULL if it is missing.
static const Option *find_option(char **words, const char **value)
{
    size_t length = strcspn(words[0], "=\"'");
    g_autofree char *name = g_strndup(words[0], length);
    const char *attached = words[0] + length;
    *value = *attached ? attached + (*attached == '=') : words[1];
    for (const Option *option = options; option < options + G_N_ELEMENTS(options); option++) {
        if (g_str_equal(name, option->brief) || g_str_equal(name, option->name)) {
            return option;
        }
    }
    return NULL;
}

static bool refuse_option(const char *word, GError **error)
{
    if (rk_text_matches(word, "--qsub* --sbatch*")) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "`launch` submits no batch job; start Rankle in an allocation, or `attach` "
                       "to the job once it runs");
    }
    if (rk_text_matches(word, "--gdb --gdb=*")) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "a session has one gdb; choose it with `rankle debug --debugger PROGRAM`");
    }
    return rk_fail(error, RK_ERROR_USAGE, "`launch` has no option %s; `help launch` lists them",
                   word);
}

typedef struct {
    GString *text;
    const char *name; // Such as "$a{8}", or NULL.
    bool has_program;
} Spelling;

// Tests whether an @option after the program's name is Rankle's. Without a count of ranks the rest
// of the line is a launcher's.
static bool is_own(const Spelling *spelling, const Option *option, const char *word,
                   const char *value)
{
    return spelling->name && strchr(spelling->name, '{') && value &&
           (g_str_has_prefix(word, "--") || (option->may_follow_program && strspn(value, "\"'")));
}

// Returns how many of @words it has taken, or 0 on failure.
static size_t take_words(Spelling *spelling, char **words, GError **error)
{
    const char *word = words[0], *value;
    const Option *option = find_option(words, &value);
    if (option && (!spelling->has_program || is_own(spelling, option, word, value))) {
        if (!value) {
            return rk_fail(error, RK_ERROR_USAGE, "%s needs a value; see `help launch`", word);
        }
        g_string_append_printf(spelling->text, " %s=%s", option->name, value);
        return value == words[1] ? 2 : 1;
    }
    if (spelling->has_program || (*word != '-' && (*word != '$' || spelling->name))) {
        spelling->has_program = true;
        g_string_append_printf(spelling->text, " %s", word);
    } else if (*word == '$') {
        spelling->name = word;
    } else if (!rk_text_matches(word, needless_options)) {
        return refuse_option(word, error);
    }
    return 1;
}

char *rk_launch_options_spell_out(const char *arguments, GError **error)
{
    g_autoptr(GPtrArray) words = split_words(arguments);
    g_autoptr(GString) text = g_string_new(NULL);
    Spelling spelling = {text};
    bool has_ended = false; // The options have, at "--".
    for (char **word = (char **)words->pdata; *word;) {
        has_ended |= g_str_equal(*word, "--");
        if (has_ended) {
            g_string_append_printf(text, " %s", *word++);
            continue;
        }
        size_t n_taken = take_words(&spelling, word, error);
        if (n_taken == 0) {
            return NULL;
        }
        word += n_taken;
    }
    return g_strchug(g_strconcat(spelling.name ? spelling.name : "", text->str, NULL));
}
