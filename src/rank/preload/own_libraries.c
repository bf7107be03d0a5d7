#include "rank/preload/own_libraries.h"

#include "common/rank_interface/link.h"
#include "rank/preload/early_text.h"
#include "rank/preload/join.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#define SEPARATORS ": "

typedef struct {
    const char *entry; // As LD_PRELOAD had it.
    char path[PATH_MAX];
    bool is_hidden;
} Received;

static RkFetchLibrary *fetch_library;
static Received received[RK_MAX_PASSED_LIBRARIES];
static size_t n_received;
static struct stat first_root; // Known if any were received.

static const char *name_of(const char *path)
{
    return rk_early_basename(path, rk_early_length(path));
}

static struct link_map *first_object(void)
{
    struct link_map *first = NULL;
    if (rk_libc_is_glibc()) {
        return _r_debug.r_map;
    }
    dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &first);
    return first;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    return syscall(SYS_newfstatat, AT_FDCWD, a, &x, 0) == 0 &&
           syscall(SYS_newfstatat, AT_FDCWD, b, &y, 0) == 0 && x.st_ino == y.st_ino &&
           x.st_dev == y.st_dev;
}

static bool is_first_root(void)
{
    struct stat root;
    return syscall(SYS_newfstatat, AT_FDCWD, "/", &root, 0) == 0 &&
           root.st_ino == first_root.st_ino && root.st_dev == first_root.st_dev;
}

static bool is_readable(const char *path)
{
    return syscall(SYS_faccessat, AT_FDCWD, path, R_OK) == 0;
}

static void receive(struct link_map *object)
{
    const char *number = object->l_name ? rk_early_after(object->l_name, RK_PASSED_FOLDER) : NULL;
    if (!number || n_received == RK_MAX_PASSED_LIBRARIES) {
        return;
    }
    Received *library = &received[n_received];
    long length = syscall(SYS_readlinkat, AT_FDCWD, object->l_name, library->path, PATH_MAX - 1);
    library->path[length > 0 ? length : 0] = '\0';
    if (rk_early_after(name_of(library->path), RK_OWN_LIBRARY_PREFIX)) {
        library->entry = object->l_name;
        library->is_hidden = library->path[rk_early_span(library->path, SEPARATORS)] ||
                             !is_same_file(library->path, library->entry);
        syscall(SYS_close, rk_early_take_number(&number));
        // A debugger would take the old name for a descriptor of its own.
        object->l_name = library->path;
        n_received++;
    }
}

// Finds the next entry of the list at *@at, and returns its length; or 0 at the end.
static size_t next_entry(const char **at)
{
    while (**at && !rk_early_span(*at, SEPARATORS)) {
        ++*at;
    }
    return rk_early_span(*at, SEPARATORS);
}

static char *append_entry(const char *list, char *end, const char *entry, size_t length)
{
    return rk_early_put_part(end == list ? end : rk_early_put(end, ":"), entry, length);
}

void rk_preload_variable_set(char **environment, const char *list)
{
    size_t size = sizeof RK_PRELOAD_PREFIX + rk_early_length(list);
    char *variable = (char *)syscall(SYS_mmap, 0L, size, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
    if (variable == MAP_FAILED) {
        return;
    }
    rk_early_put(rk_early_put(variable, RK_PRELOAD_PREFIX), list);
    for (; *environment; environment++) {
        *environment = rk_early_after(*environment, RK_PRELOAD_PREFIX) ? variable : *environment;
    }
}

static void restore_paths(char **environment, const char *preload)
{
    char list[rk_early_length(preload) + n_received * PATH_MAX], *end = rk_early_put(list, "");
    bool is_restored[RK_MAX_PASSED_LIBRARIES] = {false};
    for (size_t length; (length = next_entry(&preload)); preload += length) {
        size_t i = 0;
        while (i < n_received && !rk_early_is_among(preload, length, received[i].entry)) {
            i++;
        }
        if (i == n_received) {
            end = append_entry(list, end, preload, length);
        } else if (!received[i].is_hidden && !is_restored[i]) {
            end = append_entry(list, end, received[i].path, SIZE_MAX);
            is_restored[i] = true;
        }
    }
    rk_preload_variable_set(environment, list);
}

void rk_own_libraries_settle(char **environment, RkFetchLibrary *fetch)
{
    fetch_library = fetch;
    for (struct link_map *object = first_object(); object; object = object->l_next) {
        receive(object);
    }
    const char *preload = rk_variable_find(environment, RK_PRELOAD_PREFIX);
    if (n_received > 0 && preload) {
        restore_paths(environment, preload);
        syscall(SYS_newfstatat, AT_FDCWD, "/", &first_root, 0);
    }
}

bool rk_own_libraries_were_passed(void)
{
    return n_received > 0;
}

bool rk_own_libraries_are_hidden(void)
{
    return n_received > 0 && received[0].is_hidden;
}

static bool is_own(const char *entry, size_t length)
{
    return length < PATH_MAX &&
           rk_early_after(rk_early_basename(entry, length), RK_OWN_LIBRARY_PREFIX);
}

bool rk_own_libraries_are_in(const char *preload)
{
    for (size_t length; preload && (length = next_entry(&preload)); preload += length) {
        if (is_own(preload, length)) {
            return true;
        }
    }
    return false;
}

size_t rk_own_libraries_room(const char *preload)
{
    return rk_early_length(preload) + (size_t)RK_MAX_PASSED_LIBRARIES * RK_PASSED_NAME_BYTES + 1;
}

// An entry is a bare name if Rankle's folder has a space. The loader has then found its file.
static const char *find_file(const char *entry)
{
    for (const struct link_map *object = name_of(entry) == entry ? first_object() : NULL; object;
         object = object->l_next) {
        if (object->l_name &&
            rk_early_is_among(entry, rk_early_length(entry), name_of(object->l_name))) {
            return object->l_name;
        }
    }
    return entry;
}

// Writes the name by which the next program gets the library to @entry. Returns false if it cannot.
static bool pass(const char *path, bool is_visible, RkPassedLibraries *passed,
                 char entry[RK_PASSED_NAME_BYTES])
{
    long opened = passed->count == RK_MAX_PASSED_LIBRARIES ? -1
                  : is_visible    ? syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC)
                  : fetch_library ? fetch_library(name_of(path))
                                  : -1;
    if (opened < 0) {
        return false;
    }
    long fd = syscall(SYS_fcntl, opened, F_DUPFD, RK_FIRST_PASSED);
    syscall(SYS_close, opened);
    rk_early_put_number(rk_early_put(entry, RK_PASSED_FOLDER), (uint32_t)fd);
    // A chroot may have no /proc.
    if (fd < 0 || !is_readable(entry)) {
        syscall(SYS_close, fd);
        return false;
    }
    passed->descriptors[passed->count++] = (int)fd;
    return true;
}

// librankle-entry.so is in the folder of the library at @path.
static bool pass_entry(const char *path, RkPassedLibraries *passed,
                       char entry[RK_PASSED_NAME_BYTES])
{
    char sibling[rk_early_length(path) + sizeof RK_LINK_ENTRY_LIBRARY];
    rk_early_put(rk_early_put_part(sibling, path, (size_t)(name_of(path) - path)),
                 RK_LINK_ENTRY_LIBRARY);
    return passed->has_entry = pass(sibling, is_readable(sibling), passed, entry);
}

static char *append_own(const char *list, char *end, const char *given, size_t length,
                        RkLibraryTreatment treatment, RkPassedLibraries *passed)
{
    char entry[length + 1], replacement[RK_PASSED_NAME_BYTES];
    rk_early_put_part(entry, given, length);
    const char *path = find_file(entry);
    // What another bare name stands for is up to the loader.
    bool is_visible = name_of(path) == path || is_readable(path);
    if (is_visible && treatment != RK_LIBRARIES_DROP && treatment != RK_LIBRARIES_PASS) {
        return append_entry(list, end, entry, length);
    }
    passed->is_changed = true;
    if (treatment < RK_LIBRARIES_KEEP_OR_PASS) {
        return end;
    }
    if (passed->count == 0 && pass_entry(path, passed, replacement)) {
        end = append_entry(list, end, replacement, SIZE_MAX);
    }
    if (passed->has_entry) {
        pass(path, is_visible, passed, replacement);
    }
    return end;
}

RkPassedLibraries rk_own_libraries_rewrite(const char *preload, RkLibraryTreatment treatment,
                                           char *list)
{
    RkPassedLibraries passed = {.count = 0};
    char *end = rk_early_put(list, ""), entry[RK_PASSED_NAME_BYTES];
    bool adds_hidden = treatment >= RK_LIBRARIES_KEEP_OR_PASS && rk_own_libraries_are_hidden() &&
                       !rk_own_libraries_are_in(preload);
    // The next program is bound for another root, or this process has changed its own.
    if (adds_hidden && (treatment == RK_LIBRARIES_PASS || !is_first_root())) {
        adds_hidden = pass_entry(received[0].path, &passed, entry);
        end = adds_hidden ? append_entry(list, end, entry, SIZE_MAX) : end;
        passed.is_changed = adds_hidden;
    }
    for (size_t i = 0; adds_hidden && i < n_received; i++) {
        if (received[i].is_hidden && pass(received[i].path, false, &passed, entry)) {
            end = passed.has_entry ? end : append_entry(list, end, entry, SIZE_MAX);
            passed.is_changed = true;
        }
    }
    for (size_t length; (length = next_entry(&preload)); preload += length) {
        end = is_own(preload, length) ? append_own(list, end, preload, length, treatment, &passed)
                                      : append_entry(list, end, preload, length);
    }
    return passed;
}

void rk_own_libraries_withdraw(char **environment)
{
    const char *preload = rk_variable_find(environment, RK_PRELOAD_PREFIX);
    if (preload) {
        char others[rk_own_libraries_room(preload)];
        rk_own_libraries_rewrite(preload, RK_LIBRARIES_DROP, others);
        rk_preload_variable_set(environment, others);
    }
}

void rk_passed_libraries_list(const RkPassedLibraries *passed, char *list)
{
    char *end = rk_early_put(list, "");
    for (size_t i = 0; i < (passed->has_entry ? 1 : passed->count); i++) {
        end = rk_early_put_number(append_entry(list, end, RK_PASSED_FOLDER, SIZE_MAX),
                                  (uint32_t)passed->descriptors[i]);
    }
}

void rk_passed_libraries_close(const RkPassedLibraries *passed)
{
    for (size_t i = 0; i < passed->count; i++) {
        syscall(SYS_close, passed->descriptors[i]);
    }
}
