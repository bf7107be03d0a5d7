/* entry.c: librankle-entry.so, the first of Rankle's libraries to enter a container.
 *
 * The others need libdl and libpthread, which a minimal image lacks, and the loader would then end
 * the program. This one needs only libc. If those files are there, it executes the program anew
 * with the other libraries, which have come as descriptors too. See preload/own_libraries.h. */
#include "common/rank_interface/link.h"
#include "rank/preload/early_text.h"
#include "rank/preload/join.h"
#include "rank/preload/own_libraries.h"
#include "rank/preload/own_program.h"

enum {
    SEARCHED_DESCRIPTORS = 32,
};

static bool is_beside(const char *path, const char *name)
{
    char sibling[rk_early_length(path) + rk_early_length(name) + 1];
    size_t length = (size_t)(rk_early_basename(path, rk_early_length(path)) - path);
    rk_early_put(rk_early_put_part(sibling, path, length), name);
    return syscall(SYS_faccessat, AT_FDCWD, sibling, R_OK) == 0;
}

// musl's loader takes both names for its libc.
static bool has_needed_files(void)
{
    for (const struct link_map *object = rk_libc_is_glibc() ? _r_debug.r_map : NULL; object;
         object = object->l_next) {
        const char *name = rk_early_basename(object->l_name, rk_early_length(object->l_name));
        if (rk_early_after(name, "libc.so.")) {
            return is_beside(object->l_name, "libdl.so.2") &&
                   is_beside(object->l_name, "libpthread.so.0");
        }
    }
    return !rk_libc_is_glibc();
}

// Only glibc gives a constructor the arguments. They stand before the environment, after their
// count.
static char **find_arguments(char **environment)
{
    char **argv = environment - 1;
    while ((uintptr_t)argv[-1] != (uintptr_t)(environment - 1 - argv)) {
        argv--;
    }
    return argv;
}

// Writes the names of the other libraries to @list, each with a colon after it, and the name of
// this one to @own. Closes all that are not listed.
static void sort_descriptors(bool lists_others, char *list, char *own)
{
    for (uint32_t fd = RK_FIRST_PASSED; fd < RK_FIRST_PASSED + SEARCHED_DESCRIPTORS; fd++) {
        char link[RK_PASSED_NAME_BYTES], path[PATH_MAX];
        rk_early_put_number(rk_early_put(link, RK_PASSED_FOLDER), fd);
        long length = syscall(SYS_readlinkat, AT_FDCWD, link, path, sizeof path - 1);
        path[length = length > 0 ? length : 0] = '\0';
        const char *name = rk_early_basename(path, (size_t)length);
        bool is_own = rk_early_after(name, RK_LINK_ENTRY_LIBRARY);
        if (is_own) {
            rk_early_put(own, link);
        }
        if (!rk_early_after(name, RK_OWN_LIBRARY_PREFIX)) {
            continue;
        }
        if (lists_others && !is_own) {
            list = rk_early_put(rk_early_put(list, link), ":");
        } else {
            syscall(SYS_close, fd);
        }
    }
}

// Takes the entry @own out of the list @preload, in place.
static void remove_entry(char *preload, const char *own)
{
    for (size_t length; *preload; preload += length + (preload[length] != '\0')) {
        if (rk_early_is_among(preload, length = rk_early_span(preload, ": "), own)) {
            rk_early_put(preload, preload + length + (preload[length] != '\0'));
            return;
        }
    }
}

static void restart(char **argv, char **environment, const char *ours, const char *others)
{
    char preload[sizeof RK_PRELOAD_PREFIX + rk_early_length(ours) + rk_early_length(others)];
    rk_early_put(rk_early_put(rk_early_put(preload, RK_PRELOAD_PREFIX), ours), others);
    char **slot = environment, program[PATH_MAX];
    while (!rk_early_after(*slot, RK_PRELOAD_PREFIX)) {
        slot++;
    }
    char *old = *slot;
    *slot = preload;
    syscall(SYS_execve, rk_own_program(program), argv, environment);
    *slot = old;
}

__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
    (void)argc;
    environment = rk_constructor_environment(environment);
    char *preload = rk_variable_find(environment, RK_PRELOAD_PREFIX);
    // A program that was given to the loader by hand cannot be started that way again.
    bool goes_on = preload && getauxval(AT_BASE) && has_needed_files();
    char ours[SEARCHED_DESCRIPTORS * RK_PASSED_NAME_BYTES], own[RK_PASSED_NAME_BYTES];
    *ours = *own = '\0';
    sort_descriptors(goes_on, ours, own);
    if (preload) {
        remove_entry(preload, own);
    }
    if (*ours) {
        restart(rk_libc_is_glibc() ? argv : find_arguments(environment), environment, ours,
                preload);
        sort_descriptors(false, ours, own);
    }
}
