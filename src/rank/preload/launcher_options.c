#include "rank/preload/launcher_options.h"

#include "common/rank_interface/link.h"
#include "rank/preload/join.h"

#include <stddef.h>

#define OWN_LIBRARY "librankle-"

// srun's short options that take a value, which may be the next word.
#define SRUN_VALUE_LETTERS "AbBcCdDeFGiJLmMnNopqrStTwWx"

// The new words, one after another. They must last as long as the process.
static char words[32768];
static size_t n_used;

static const char *skip_prefix(const char *text, const char *prefix)
{
    return rk_variable_find((char *[]){(char *)text, NULL}, prefix);
}

static bool equals(const char *text, const char *other)
{
    const char *rest = skip_prefix(text, other);
    return rest && !*rest;
}

// Returns the first of @stops in @text, or its end.
static const char *find_any(const char *text, const char *stops)
{
    for (; *text; text++) {
        for (const char *stop = stops; *stop; stop++) {
            if (*text == *stop) {
                return text;
            }
        }
    }
    return text;
}

static bool has_before(const char *text, const char *end, const char *part)
{
    while (text < end && !skip_prefix(text, part)) {
        text++;
    }
    return text < end;
}

static void append_until(const char *text, const char *end)
{
    while (text < end && n_used < sizeof words) {
        words[n_used++] = *text++;
    }
}

static void append(const char *text)
{
    append_until(text, find_any(text, ""));
}

// Puts what has been appended since @start in the place of *@word, unless it did not fit.
static void replace(char **word, size_t start)
{
    if (n_used < sizeof words) {
        words[n_used++] = '\0';
        *word = &words[start];
    }
}

// The user's own libraries in LD_PRELOAD are to be dropped, as they would be without Rankle.
static void append_own_variables(char **environment)
{
    const char *library = rk_variable_find(environment, "LD_PRELOAD="), *before = "LD_PRELOAD=";
    for (const char *end; library && *library; library = *end ? end + 1 : end) {
        end = find_any(library, ": ");
        if (has_before(library, end, OWN_LIBRARY)) {
            append(before);
            append_until(library, end);
            before = ":";
        }
    }
    for (char **entry = environment; *entry; entry++) {
        if (skip_prefix(*entry, "RANKLE_")) {
            append(",");
            append_until(*entry, find_any(*entry, "="));
        }
    }
}

// Tests whether the comma-separated @list has the item @name, with or without a value.
static bool has_item(const char *list, const char *name)
{
    for (; *list; list = find_any(list + 1, ",")) {
        const char *rest = skip_prefix(list + (*list == ','), name);
        if (rest && find_any(rest, ",=") == rest) {
            return true;
        }
    }
    return false;
}

// @list is the end of *@word, or NULL.
static void extend_export_list(char **word, const char *list, char **environment)
{
    if (!list || !*list || has_item(list, "ALL") || has_item(list, "all") ||
        has_item(list, "LD_PRELOAD")) {
        return;
    }
    size_t start = n_used;
    bool is_none = equals(list, "NONE") || equals(list, "none");
    append_until(*word, is_none ? list : find_any(list, ""));
    append(is_none ? "" : ",");
    append_own_variables(environment);
    replace(word, start);
}

// Tests whether @word is sure to be the value of srun's @option, and so not the program.
static bool is_value_of(const char *word, const char *option)
{
    if (option[0] != '-' || !option[1] || *find_any(option, "=")) {
        return false;
    }
    return option[1] == '-' ? (*word >= '0' && *word <= '9') || equals(option, "--export")
                            : !option[2] && *find_any(option + 1, SRUN_VALUE_LETTERS);
}

static void extend_for_srun(char **argv, char **environment)
{
    for (char **entry = environment; *entry; entry++) {
        extend_export_list(entry, skip_prefix(*entry, "SLURM_EXPORT_ENV="), environment);
        extend_export_list(entry, skip_prefix(*entry, "SRUN_EXPORT_ENV="), environment);
    }
    // The program's own arguments are left alone. They reach to the next component's ':'.
    bool is_in_program = false;
    for (char **word = argv + 1; *word; word++) {
        bool starts_program =
            equals(*word, "--") || (**word != '-' && !is_value_of(*word, word[-1]));
        is_in_program = !equals(*word, ":") && (is_in_program || starts_program);
        if (!is_in_program) {
            const char *list =
                equals(word[-1], "--export") ? *word : skip_prefix(*word, "--export=");
            extend_export_list(word, list, environment);
        }
    }
}

static bool names_launch_agent(char **word)
{
    return equals(word[-1], "--launch-agent") || equals(word[-1], "-launch-agent") ||
           equals(word[-1], "orte_launch_agent") || equals(word[-1], "prte_launch_agent");
}

// Rankle's own setting, which the command line overrides, is `env NAME=VALUE... DAEMON`.
static void extend_for_open_mpi(char **argv, char **environment)
{
    const char *own = rk_variable_find(environment, "OMPI_MCA_orte_launch_agent=env ");
    const char *end = own;
    while (own && *find_any(end, "= ") == '=' && *find_any(end, " ")) {
        end = find_any(end, " ") + 1;
    }
    for (char **word = argv + 1; *word && has_before(own, end, OWN_LIBRARY); word++) {
        if (names_launch_agent(word) && !has_before(*word, find_any(*word, ""), OWN_LIBRARY)) {
            size_t start = n_used;
            append("env ");
            append_until(own, end);
            append(*word);
            replace(word, start);
        }
    }
}

void rk_launcher_options_extend(char **argv, char **environment)
{
    if (!argv[0] || !rk_variable_find(environment, RK_LINK_VARIABLE "=")) {
        return;
    }
    const char *name = argv[0];
    while (*find_any(name, "/")) {
        name = find_any(name, "/") + 1;
    }
    if (equals(name, "srun")) {
        extend_for_srun(argv, environment);
    } else if (skip_prefix(name, "mpirun") || skip_prefix(name, "mpiexec") ||
               equals(name, "orterun") || equals(name, "prterun")) {
        extend_for_open_mpi(argv, environment);
    }
}
