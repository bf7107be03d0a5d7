#include "node/runtimes/file_holders.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <string.h>

// The words of a line such as "1: POSIX  ADVISORY  WRITE 812 08:01:7864554 0 EOF" in /proc/locks.
// A request that still waits has "->" before its family.
enum {
    LOCK_FAMILY = 1,
    LOCK_MODE = 3,
    LOCK_PID,
    LOCK_FILE,
    LOCK_FIRST,
    LOCK_LAST,
    N_LOCK_WORDS,
};

typedef struct {
    RkFileLock lock;
    pid_t pid; // That took it; -1 for an OFD lock.
    char file[64];
} HeldLock;

static void add_holder(GArray *holders, pid_t pid)
{
    RK_FOREACH_VALUE (const pid_t, known, holders) {
        if (*known == pid) {
            return;
        }
    }
    g_array_append_val(holders, pid);
}

static bool parse_lock(const char *line, HeldLock *held)
{
    g_auto(GStrv) words = g_regex_split_simple("\\s+", line, 0, 0);
    if (g_strv_length(words) < N_LOCK_WORDS ||
        !rk_text_matches(words[LOCK_FAMILY], "FLOCK POSIX OFDLCK")) {
        return false;
    }
    held->lock = (RkFileLock){
        g_str_equal(words[LOCK_FAMILY], "FLOCK")   ? RK_LOCK_FLOCK
        : g_str_equal(words[LOCK_FAMILY], "POSIX") ? RK_LOCK_POSIX
                                                   : RK_LOCK_OFD,
        g_str_equal(words[LOCK_MODE], "WRITE"),
        g_ascii_strtoll(words[LOCK_FIRST], NULL, 10),
        g_str_equal(words[LOCK_LAST], "EOF") ? INT64_MAX
                                             : g_ascii_strtoll(words[LOCK_LAST], NULL, 10),
    };
    held->pid = (pid_t)g_ascii_strtoll(words[LOCK_PID], NULL, 10);
    g_strlcpy(held->file, words[LOCK_FILE], sizeof held->file);
    return true;
}

// flock() and fcntl() do not see each other's locks, and POSIX locks belong to whole processes.
static bool is_in_the_way(const HeldLock *held, const RkWaiter *waiter)
{
    const RkFileLock *a = &held->lock, *b = &waiter->file.lock;
    return (a->family == RK_LOCK_FLOCK) == (b->family == RK_LOCK_FLOCK) &&
           (a->is_exclusive || b->is_exclusive) && a->first <= b->last && b->first <= a->last &&
           !(a->family == RK_LOCK_POSIX && b->family == RK_LOCK_POSIX && held->pid == waiter->pid);
}

// A descriptor lists the locks that were taken through it, or through the one that it was copied or
// inherited from. A lock of the waiter's own descriptor is one that it is converting.
static bool holds_lock(RkOpenFile file, const RkWaiter *waiter)
{
    static const char prefix[] = "lock:\t";
    bool is_own = file.pid == waiter->pid && file.fd == waiter->file.files[0].fd;
    g_autofree char *text = rk_open_file_describe(file);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", 0);
    for (char **line = lines; *line; line++) {
        HeldLock held;
        if (g_str_has_prefix(*line, prefix) && parse_lock(*line + strlen(prefix), &held) &&
            is_in_the_way(&held, waiter) &&
            !(is_own && held.lock.family == waiter->file.lock.family)) {
            return true;
        }
    }
    return false;
}

// For a holder whose descriptors are not ours to see, or that knows the file by another name.
static void add_listed_holders(GArray *holders, const RkWaiter *waiter)
{
    struct statx status;
    g_autofree char *text = NULL;
    if (!rk_open_file_stat((RkOpenFile){waiter->outer_tid, waiter->file.files[0].fd}, &status) ||
        !g_file_get_contents("/proc/locks", &text, NULL, NULL)) {
        return;
    }
    g_autofree char *file = g_strdup_printf("%02x:%02x:%" PRIu64, status.stx_dev_major,
                                            status.stx_dev_minor, (uint64_t)status.stx_ino);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (char **line = lines; *line; line++) {
        HeldLock held;
        if (strstr(*line, file) && parse_lock(*line, &held) && g_str_equal(held.file, file) &&
            held.pid > 0 && held.pid != waiter->pid && is_in_the_way(&held, waiter)) {
            add_holder(holders, held.pid);
        }
    }
}

GArray *rk_find_file_holders(const RkWaiter *waiter, RkOpenFiles *files)
{
    GArray *holders = g_array_new(false, false, sizeof(pid_t));
    bool is_lock = waiter->waits == RK_WAIT_FILE_LOCK;
    for (unsigned i = 0; i < waiter->file.n_files; i++) {
        const GArray *alike = rk_open_files_find_alike(
            files, (RkOpenFile){waiter->outer_tid, waiter->file.files[i].fd});
        for (size_t j = 0; alike && j < alike->len; j++) {
            RkOpenFile file = g_array_index(alike, RkOpenFile, j);
            if (is_lock ? holds_lock(file, waiter)
                        : rk_open_file_allows(file, !waiter->file.files[i].writes)) {
                add_holder(holders, file.pid);
            }
        }
    }
    if (is_lock && holders->len == 0) {
        add_listed_holders(holders, waiter);
    }
    return holders;
}
