#include "rank/preload/launcher_options.h"

#include "common/rank_interface/check_link.h"
#include "common/rank_interface/link.h"
#include "rank/preload/early_text.h"
#include "rank/preload/join.h"
#include "rank/preload/own_libraries.h"

// srun's options that need a value, which may be the next word. After any other option, the next
// word is taken for the program, whose arguments must never be changed.
#define SRUN_VALUE_LETTERS "AbBcCdDeFGiJLmMnNopqrStTwWx"
#define SRUN_VALUE_NAMES                                                                           \
    "accel-bind account acctg-freq bb bbf bcast-exclude begin chdir cluster-constraint clusters "  \
    "comment constraint container container-id core-spec cores-per-socket cpu-bind cpu_bind "      \
    "cpu-freq cpus-per-gpu cpus-per-task deadline delay-boot dependency distribution epilog "      \
    "error exclude export extra-node-info gid gpu-bind gpu-freq gpus gpus-per-node "               \
    "gpus-per-socket gpus-per-task gres gres-flags het-group hint input job-name jobid licenses "  \
    "mail-type mail-user mcs-label mem mem-bind mem-per-cpu mem-per-gpu mincpus mpi msg-timeout "  \
    "network nodefile nodelist nodes ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node "       \
    "ntasks-per-socket open-mode output partition power prefer priority profile prolog qos "       \
    "relative reservation signal slurmd-debug sockets-per-node switches task-epilog task-prolog "  \
    "tasks-per-node thread-spec threads threads-per-core time time-min tmp tres-bind "             \
    "tres-per-task uid wait wckey"

// The new words, one after another. They must last as long as the process.
static char words[32768];
static size_t n_used;

static bool equals(const char *text, const char *other)
{
    const char *rest = rk_early_after(text, other);
    return rest && !*rest;
}

// Returns the first of @stops in @text, or its end.
static const char *find_any(const char *text, const char *stops)
{
    return text + rk_early_span(text, stops);
}

static bool has_before(const char *text, const char *end, const char *part)
{
    while (text < end && !rk_early_after(text, part)) {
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
static void append_own_libraries(char **environment)
{
    const char *library = rk_variable_find(environment, RK_PRELOAD_PREFIX), *before = "";
    for (const char *end; library && *library; library = *end ? end + 1 : end) {
        end = find_any(library, ": ");
        if (has_before(library, end, RK_OWN_LIBRARY_PREFIX)) {
            append(before);
            append_until(library, end);
            before = ":";
        }
    }
}

static bool are_all_own(const char *library)
{
    for (const char *end; *library; library = *end ? end + 1 : end) {
        end = find_any(library, ": ");
        if (!has_before(library, end, RK_OWN_LIBRARY_PREFIX)) {
            return false;
        }
    }
    return true;
}

static void append_own_names(char **environment)
{
    for (char **entry = environment; *entry; entry++) {
        if (rk_early_after(*entry, "RANKLE_")) {
            append(",");
            append_until(*entry, find_any(*entry, "="));
        }
    }
}

// Returns what follows the name of the item @name in the comma-separated @list, or NULL.
static const char *find_item(const char *list, const char *name)
{
    for (; *list; list = find_any(list + 1, ",")) {
        const char *rest = rk_early_after(list + (*list == ','), name);
        if (rest && find_any(rest, ",=") == rest) {
            return rest;
        }
    }
    return NULL;
}

// Tests whether @list begins with the lower-case @keyword, which srun takes in any case.
static bool starts_with_keyword(const char *list, const char *keyword)
{
    for (; *keyword; list++, keyword++) {
        if ((*list | ('a' - 'A')) != *keyword) {
            return false;
        }
    }
    return !*list || *list == ',';
}

static bool exports_all(const char *list)
{
    for (; *list; list = find_any(list + 1, ",")) {
        if (starts_with_keyword(list + (*list == ','), "all")) {
            return true;
        }
    }
    return false;
}

// With ALL in the list, srun prefers its own LD_PRELOAD to the list's @value. If only Rankle has
// set that variable, the user's libraries would be lost.
static void keep_listed_libraries(const char *value, char **environment)
{
    for (char **entry = environment; *entry; entry++) {
        const char *libraries = rk_early_after(*entry, RK_PRELOAD_PREFIX);
        if (libraries && are_all_own(libraries)) {
            size_t start = n_used;
            append(*entry);
            append(":");
            append_until(value, find_any(value, ","));
            replace(entry, start);
        }
    }
}

// @list is the end of *@word, or NULL. One that names Rankle's program has been extended before.
static void extend_export_list(char **word, const char *list, char **environment)
{
    const char *preload = list ? find_item(list, "LD_PRELOAD") : NULL;
    bool sets_preload = preload && *preload == '=';
    if (!list || !*list || find_item(list, RK_LINK_PROGRAM_VARIABLE) ||
        (exports_all(list) && !sets_preload)) {
        return;
    }
    if (sets_preload && exports_all(list)) {
        keep_listed_libraries(preload + 1, environment);
    }
    size_t start = n_used;
    if (sets_preload) {
        append_until(*word, preload + 1);
        append_own_libraries(environment);
        append(":");
        append(preload + 1);
    } else if (preload) {
        append(*word);
    } else {
        bool is_none = starts_with_keyword(list, "none") && !*find_any(list, ",");
        append_until(*word, is_none ? list : find_any(list, ""));
        append(is_none ? "LD_PRELOAD=" : ",LD_PRELOAD=");
        append_own_libraries(environment);
    }
    append_own_names(environment);
    replace(word, start);
}

// Tests whether the word after srun's @option is its value. Short ones may be joined, as in -lN.
static bool takes_next_word(const char *option)
{
    const char *name = rk_early_after(option, "--");
    if (name) {
        return rk_early_is_among(name, rk_early_length(name), SRUN_VALUE_NAMES);
    }
    // After -I, -k or -K the rest of the word is an optional value.
    const char *letter = find_any(option, SRUN_VALUE_LETTERS);
    return *option == '-' && *letter && !letter[1] && find_any(option, "IkK") > letter;
}

static void extend_for_srun(char **argv, char **environment)
{
    for (char **entry = environment; *entry; entry++) {
        extend_export_list(entry, rk_early_after(*entry, "SLURM_EXPORT_ENV="), environment);
        extend_export_list(entry, rk_early_after(*entry, "SRUN_EXPORT_ENV="), environment);
    }
    // The program's own arguments are left alone. They reach to the next component's ':'.
    bool is_in_program = false;
    for (char **word = argv + 1; *word; word++) {
        is_in_program =
            !equals(*word, ":") && (is_in_program || equals(*word, "--") || **word != '-');
        if (!is_in_program && takes_next_word(*word) && word[1]) {
            word++;
            extend_export_list(word, equals(word[-1], "--export") ? *word : NULL, environment);
        } else if (!is_in_program) {
            extend_export_list(word, rk_early_after(*word, "--export="), environment);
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
    for (char **word = argv + 1; *word && has_before(own, end, RK_OWN_LIBRARY_PREFIX); word++) {
        if (names_launch_agent(word) &&
            !has_before(*word, find_any(*word, ""), RK_OWN_LIBRARY_PREFIX)) {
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
    if (!argv[0] || !(rk_variable_find(environment, RK_LINK_VARIABLE "=") ||
                      rk_variable_find(environment, RK_CHECK_VARIABLE "="))) {
        return;
    }
    const char *name = rk_early_basename(argv[0], rk_early_length(argv[0]));
    if (equals(name, "srun")) {
        extend_for_srun(argv, environment);
    } else if (rk_early_after(name, "mpirun") || rk_early_after(name, "mpiexec") ||
               equals(name, "orterun") || equals(name, "prterun")) {
        extend_for_open_mpi(argv, environment);
    }
}
