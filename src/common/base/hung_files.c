#include "common/base/hung_files.h"

#include "common/base/duration.h"
#include "common/base/error.h"
#include "common/base/file_prober.h"
#include "common/base/mounts.h"
#include "common/base/scoped.h"
#include "common/base/task.h"
#include "common/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// For this long the lists of mounts, and which paths are no links, are taken to stay the same.
#define MEMORY_US G_TIME_SPAN_SECOND

// A launcher waits only RK_LINK_PATIENCE_S for its key file to be written.
#define LONG_PATIENCE_US (20 * G_TIME_SPAN_SECOND)
#define RETRY_US (100 * G_TIME_SPAN_MILLISECOND)

enum {
    MAX_LINKS = 40, // As in the kernel.
};

// A file system that has failed to answer at some time.
typedef struct {
    uint64_t device;
    RkFileProber *prober; // It still waits there. NULL if the file system answers again.
    const char *reason;
    const char *first_unread; // Since the problems were last taken; or NULL.
    bool has_more_unread;
} Hang;

static struct {
    int64_t patience_us, forget_at_us;
    GHashTable *mounts;      // From a process's id, or 0 for this one, to its RkMounts.
    GHashTable *plain_paths; // Those that exist, and are no links.
    GPtrArray *hangs;
    RkFileProber *prober; // An idle one, or NULL.
    uint32_t n_recoveries;
} known = {RK_FILE_PATIENCE_US};

void rk_hung_files_set_patience(int64_t patience_us)
{
    known.patience_us = patience_us;
}

static void forget_if_old(void)
{
    if (!known.mounts) {
        known.mounts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
        known.plain_paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        known.hangs = g_ptr_array_new();
    }
    if (g_get_monotonic_time() >= known.forget_at_us) {
        g_hash_table_remove_all(known.mounts);
        g_hash_table_remove_all(known.plain_paths);
        known.forget_at_us = g_get_monotonic_time() + MEMORY_US;
    }
}

static const GPtrArray *find_mounts(pid_t pid)
{
    GPtrArray *mounts = g_hash_table_lookup(known.mounts, GINT_TO_POINTER(pid));
    if (!mounts) {
        g_hash_table_insert(known.mounts, GINT_TO_POINTER(pid), mounts = rk_mounts_read(pid));
    }
    return mounts;
}

static bool has_any_server(const GPtrArray *mounts)
{
    RK_FOREACH (const RkMount, mount, mounts) {
        if (mount->has_server) {
            return true;
        }
    }
    return false;
}

bool rk_any_file_may_hang(void)
{
    forget_if_old();
    return has_any_server(find_mounts(0));
}

bool rk_device_may_hang(uint64_t device)
{
    forget_if_old();
    const GPtrArray *mounts = find_mounts(0);
    RK_FOREACH (const RkMount, mount, mounts) {
        if (mount->device == device) {
            return mount->has_server;
        }
    }
    return false;
}

static bool is_on_server(const char *path)
{
    const RkMount *mount = rk_mounts_find(find_mounts(0), path);
    return mount && mount->has_server;
}

char *rk_current_folder(void)
{
    // The name in $PWD, which may have links in it, is preferred unless trying it would hang.
    g_autofree char *real = getcwd(NULL, 0);
    const char *named = g_getenv("PWD");
    bool hangs =
        real && named && !g_str_equal(real, named) && (rk_path_hangs(real) || rk_path_hangs(named));
    return real && (hangs || !named || g_str_equal(real, named)) ? g_steal_pointer(&real)
                                                                 : g_get_current_dir();
}

uint32_t rk_hung_files_count_recoveries(void)
{
    RK_FOREACH (Hang, hang, known.hangs) {
        if (hang->prober && rk_file_prober_has_returned(hang->prober)) {
            g_clear_pointer(&hang->prober, rk_file_prober_free);
            known.n_recoveries++;
        }
    }
    return known.n_recoveries;
}

static Hang *find_hang(const RkMount *mount)
{
    rk_hung_files_count_recoveries();
    RK_FOREACH (Hang, hang, known.hangs) {
        if (hang->device == mount->device) {
            return hang;
        }
    }
    return NULL;
}

// Returns NULL if @mount answers.
static Hang *probe(const RkMount *mount, RkProbeKind kind, const char *path, RkProbeAnswer *answer)
{
    Hang *hang = find_hang(mount);
    if (hang && hang->prober) {
        return hang;
    }
    answer->error_number = EPIPE;
    known.prober = known.prober ? known.prober : rk_file_prober_start(is_on_server);
    if (!known.prober || rk_file_prober_ask(known.prober, kind, path, known.patience_us, answer)) {
        if (answer->error_number == EPIPE) {
            g_clear_pointer(&known.prober, rk_file_prober_free);
        }
        return NULL;
    }
    if (!hang) {
        g_ptr_array_add(known.hangs, hang = g_memdup2(&(Hang){mount->device}, sizeof *hang));
    }
    g_autofree char *time = rk_duration_format(known.patience_us);
    hang->reason = rk_text_intern_printf("the file system at %s (%s) did not answer within %s",
                                         mount->point, mount->type, time);
    hang->prober = g_steal_pointer(&known.prober);
    return hang;
}

// A path is followed one name at a time, so that a link from a sound file system into a hung one
// is not held against the first.
typedef struct {
    const GPtrArray *mounts;
    GString *done;      // The part that has been followed, with no links in it.
    size_t root_length; // Of the /proc/PID/root that it begins with, or 0.
    GString *rest;
    unsigned n_links;
    bool is_missing;
} Walk;

static const RkMount *find_served_mount(const Walk *walk)
{
    const RkMount *mount = rk_mounts_find(walk->mounts, walk->done->str + walk->root_length);
    return mount && mount->has_server ? mount : NULL;
}

static void go_up(Walk *walk)
{
    const char *slash = strrchr(walk->done->str + walk->root_length, '/');
    g_string_truncate(walk->done, slash ? (size_t)(slash - walk->done->str) : walk->root_length);
}

// Looks at the name that has just been reached. If that is a link, the walk goes on at its target.
static Hang *follow_link(Walk *walk)
{
    const RkMount *mount = find_served_mount(walk);
    RkProbeAnswer answer = {0};
    Hang *hang = mount ? probe(mount, RK_PROBE_LINK, walk->done->str, &answer) : NULL;
    if (hang) {
        return hang;
    }
    if (!mount && readlink(walk->done->str, answer.target, sizeof answer.target - 1) < 0) {
        answer.error_number = errno;
    }
    if (answer.error_number == EINVAL) {
        g_hash_table_add(known.plain_paths, g_strdup(walk->done->str));
    } else if (answer.error_number || ++walk->n_links > MAX_LINKS) {
        walk->is_missing = true;
    } else {
        go_up(walk);
        g_string_truncate(walk->done, *answer.target == '/' ? walk->root_length : walk->done->len);
        g_string_prepend(walk->rest, answer.target);
    }
    return NULL;
}

static Hang *follow_path(Walk *walk, RkProbeKind kind)
{
    while (walk->rest->len > 0 && !walk->is_missing) {
        size_t slashes = strspn(walk->rest->str, "/");
        g_autofree char *name =
            g_strndup(walk->rest->str + slashes, strcspn(walk->rest->str + slashes, "/"));
        g_string_erase(walk->rest, 0, (gssize)(slashes + strlen(name)));
        if (g_str_equal(name, "..")) {
            go_up(walk);
        } else if (*name && !g_str_equal(name, ".")) {
            g_string_append_printf(walk->done, "/%s", name);
            Hang *hang = g_hash_table_contains(known.plain_paths, walk->done->str)
                             ? NULL
                             : follow_link(walk);
            if (hang) {
                return hang;
            }
        }
    }
    const RkMount *mount = walk->is_missing ? NULL : find_served_mount(walk);
    return mount ? probe(mount, kind, walk->done->str, &(RkProbeAnswer){0}) : NULL;
}

// Returns the process in a @path that begins with /proc/PID/root, and sets @inside to the rest.
static pid_t split_root(const char *path, const char **inside)
{
    char *end = NULL;
    long pid = g_str_has_prefix(path, "/proc/") ? strtol(path + strlen("/proc/"), &end, 10) : 0;
    bool has_root = pid > 0 && g_str_has_prefix(end, "/root/");
    *inside = has_root ? end + strlen("/root") : path;
    return has_root ? (pid_t)pid : 0;
}

static const Hang *examine(const char *path, RkProbeKind kind)
{
    forget_if_old();
    const char *inside;
    const GPtrArray *mounts = find_mounts(split_root(path, &inside));
    if (!has_any_server(mounts)) {
        return NULL;
    }
    g_autoptr(GString) done = g_string_new_len(path, inside - path), rest = g_string_new(inside);
    // Unlike g_get_current_dir(), this does not touch the folder.
    g_autofree char *folder = *path == '/' ? NULL : getcwd(NULL, 0);
    if (folder) {
        g_string_prepend(g_string_prepend_c(rest, '/'), folder);
    }
    Hang *hang = follow_path(&(Walk){mounts, done, done->len, rest}, kind);
    if (hang && !hang->first_unread) {
        hang->first_unread = rk_text_intern(inside);
    } else if (hang) {
        hang->has_more_unread |= !g_str_equal(hang->first_unread, inside);
    }
    return hang;
}

bool rk_file_hangs(const char *path)
{
    return examine(path, RK_PROBE_CONTENTS) != NULL;
}

bool rk_path_hangs(const char *path)
{
    return examine(path, RK_PROBE_STATUS) != NULL;
}

bool rk_path_test(const char *path, GFileTest test)
{
    return !rk_path_hangs(path) && g_file_test(path, test);
}

bool rk_file_check_answers(const char *path, GError **error)
{
    const Hang *hang = examine(path, RK_PROBE_CONTENTS);
    const char *inside;
    split_root(path, &inside);
    return !hang || rk_fail(error, RK_ERROR_TIMEOUT, "cannot read %s: %s", inside, hang->reason);
}

bool rk_file_await_answer(const char *path, GError **error)
{
    int64_t deadline_us = g_get_monotonic_time() + LONG_PATIENCE_US;
    while (rk_file_hangs(path)) {
        if (g_get_monotonic_time() > deadline_us) {
            return rk_file_check_answers(path, error);
        }
        rk_sleep_until(g_get_monotonic_time() + RETRY_US);
    }
    // The file can be read after all, so no report is to say otherwise.
    RK_FOREACH (Hang, hang, known.hangs) {
        if (!hang->has_more_unread && g_strcmp0(hang->first_unread, path) == 0) {
            hang->first_unread = NULL;
        }
    }
    return true;
}

GPtrArray *rk_hung_files_take_problems(void)
{
    GPtrArray *problems = g_ptr_array_new();
    RK_FOREACH (Hang, hang, known.hangs) {
        if (hang->first_unread) {
            const char *problem = rk_text_intern_printf(
                "%s%s could not be read: %s", hang->first_unread,
                hang->has_more_unread ? " and other files" : "", hang->reason);
            g_ptr_array_add(problems, (gpointer)problem);
        }
        hang->first_unread = NULL;
        hang->has_more_unread = false;
    }
    return problems;
}
