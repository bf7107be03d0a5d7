#include "rank/preload/apptainer.h"

#include "rank/preload/early_text.h"
#include "rank/preload/join.h"
#include "rank/preload/own_libraries.h"

#include <fcntl.h>
#include <limits.h>

#define NEW_PREFIX "APPTAINERENV_"
#define OLD_PREFIX "SINGULARITYENV_"
// The container expands this after its image has set its own variables.
#define IMAGES_LIBRARIES "${LD_PRELOAD:+:$LD_PRELOAD}"

enum {
    MAX_SETTINGS = 4,
    MAX_SETTING_BYTES = 512,
};

static bool is_among(const char *word, const char *words)
{
    return rk_early_is_among(word, rk_early_span(word, "="), words);
}

bool rk_apptainer_is_running(char **argv)
{
    // Every Go program that is linked dynamically has this. A simulation may have the same name.
    extern char crosscall2[] __attribute__((weak, visibility("default")));
    return crosscall2 && argv && *argv &&
           is_among(rk_early_basename(*argv, rk_early_length(*argv)), "apptainer singularity");
}

static bool runs_program(char **argv)
{
    while (*++argv && !is_among(*argv, "instance build oci")) {
        if (is_among(*argv, "exec run shell test")) {
            return true;
        }
    }
    return false;
}

// Tests for one of @options, or of the @variables that stand for them. An argument of the
// container's program may be taken for one, which costs only what Rankle sees.
static bool has_option(char **argv, char **environment, const char *options, const char *variables)
{
    for (; *argv; argv++) {
        if (is_among(*argv, options)) {
            return true;
        }
    }
    for (; *environment; environment++) {
        const char *name = rk_early_after(*environment, "APPTAINER_");
        name = name ? name : rk_early_after(*environment, "SINGULARITY_");
        if (name && is_among(name, variables)) {
            return true;
        }
    }
    return false;
}

static bool names_proc(const char *list)
{
    for (size_t length; list && *list; list += length + (list[length] == ',')) {
        if (rk_early_is_among(list, length = rk_early_span(list, ","), "proc /proc")) {
            return true;
        }
    }
    return false;
}

// The container then could not open /proc/self/fd/N.
static bool loses_descriptors(char **argv, char **environment)
{
    for (char **word = argv; *word; word++) {
        if (is_among(*word, "--no-mount") &&
            (names_proc(word[1]) || names_proc(rk_early_after(*word, "--no-mount=")))) {
            return true;
        }
    }
    return names_proc(rk_variable_find(environment, "APPTAINER_NO_MOUNT=")) ||
           names_proc(rk_variable_find(environment, "SINGULARITY_NO_MOUNT=")) ||
           has_option(argv, environment, "--oci", "OCI");
}

typedef struct {
    char **argv, **environment;
    const char *const *settings;
    const char *ours;   // Rankle's libraries, as descriptors.
    const char *others; // The rest of LD_PRELOAD.
    const char *users;  // What the user has chosen as the container's LD_PRELOAD, or NULL.
} Restart;

static void restart(Restart from)
{
    size_t count = 0;
    while (from.environment[count]) {
        count++;
    }
    char *variables[count + MAX_SETTINGS + 3], **next = variables;
    for (char **old = from.environment; *old; old++) {
        if (!is_among(*old, "LD_PRELOAD " NEW_PREFIX "LD_PRELOAD " OLD_PREFIX "LD_PRELOAD")) {
            *next++ = *old;
        }
    }
    char outer[sizeof RK_PRELOAD_PREFIX + rk_early_length(from.others)];
    if (*from.others) {
        rk_early_put(rk_early_put(*next++ = outer, RK_PRELOAD_PREFIX), from.others);
    }
    const char *rest = from.users ? from.users : IMAGES_LIBRARIES;
    char program[PATH_MAX];
    long length = syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program, PATH_MAX - 1);
    program[length = length > 0 ? length : 0] = '\0';
    // Apptainer answers to both names, and remarks on a variable with the other's prefix.
    const char *prefix = is_among(rk_early_basename(program, (size_t)length), "singularity")
                             ? OLD_PREFIX
                             : NEW_PREFIX;
    char inner[sizeof OLD_PREFIX RK_PRELOAD_PREFIX ":" + rk_early_length(from.ours) +
               rk_early_length(rest)];
    char *end = rk_early_put(rk_early_put(*next++ = inner, prefix), RK_PRELOAD_PREFIX);
    end = rk_early_put(rk_early_put(end, from.ours), from.users && *rest ? ":" : "");
    rk_early_put(end, rest);
    char settings[MAX_SETTINGS][sizeof OLD_PREFIX + MAX_SETTING_BYTES];
    for (size_t i = 0; i < MAX_SETTINGS && from.settings[i]; i++) {
        rk_early_put_part(rk_early_put(*next++ = settings[i], prefix), from.settings[i],
                          MAX_SETTING_BYTES);
    }
    *next = NULL;
    syscall(SYS_execve, program, from.argv, variables);
}

// Go reads the environment from the same array, after the constructors have run.
void rk_apptainer_prepare(char **argv, char **environment, const char *const *settings)
{
    if (!runs_program(argv) || loses_descriptors(argv, environment)) {
        rk_own_libraries_withdraw(environment);
        return;
    }
    const char *preload = rk_variable_find(environment, RK_PRELOAD_PREFIX);
    preload = preload ? preload : "";
    char others[rk_own_libraries_room(preload)], all[sizeof others];
    rk_own_libraries_rewrite(preload, RK_LIBRARIES_DROP, others);
    RkPassedLibraries passed = rk_own_libraries_rewrite(preload, RK_LIBRARIES_PASS, all);
    char ours[rk_own_libraries_room("")];
    rk_passed_libraries_list(&passed, ours);
    const char *users = rk_variable_find(environment, NEW_PREFIX RK_PRELOAD_PREFIX);
    users = users ? users : rk_variable_find(environment, OLD_PREFIX RK_PRELOAD_PREFIX);
    // Otherwise our variable would take the place of the libraries that the container gets alone,
    // from the host or from its image. Then ours go the way of the host's, and may not arrive.
    if (*ours && (users || (!*others && !has_option(argv, environment, "--no-eval --compat",
                                                    "NO_EVAL COMPAT")))) {
        restart((Restart){argv, environment, settings, ours, others, users});
    }
    rk_preload_variable_set(environment, all);
}
