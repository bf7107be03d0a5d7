#include "common/base/shortage.h"

#include "common/base/error.h"
#include "common/base/scoped.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define OOM_SCORE_PATH "/proc/self/oom_score_adj"

// There is one for the process, since an allocation that fails has no other context.
static struct {
    RkLastResort last_resort;
    void *data;
    pid_t owner;
    int status;
} ending = {.status = 2};

static __thread RkShortage tolerated;

static unsigned long long read_limit(int resource)
{
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur == RLIM_INFINITY ? 0 : limit.rlim_cur;
}

bool rk_is_memory_limited(void)
{
    return read_limit(RLIMIT_AS) || read_limit(RLIMIT_DATA);
}

static RkShortageText describe_memory(void)
{
    RkShortageText words = {"ran out of memory; free some on that host, or use one that has more"};
    unsigned long long space = read_limit(RLIMIT_AS), data = read_limit(RLIMIT_DATA);
    bool is_data = data && (!space || data < space);
    if (space || data) {
        (void)snprintf(words.text, sizeof words.text,
                       "ran out of memory, with a limit of %llu MiB (ulimit -%c); raise that limit",
                       (is_data ? data : space) >> 20, is_data ? 'd' : 'v');
    }
    return words;
}

RkShortageText rk_shortage_describe(RkShortage shortage)
{
    if (shortage == RK_SHORTAGE_MEMORY) {
        return describe_memory();
    }
    RkShortageText words = {"ran out of processes and threads; raise `ulimit -u`, or the "
                            "cgroup's pids.max"};
    if (shortage == RK_SHORTAGE_FILES) {
        (void)snprintf(
            words.text, sizeof words.text,
            "ran out of file descriptors, with a limit of %llu (ulimit -n); raise that limit",
            read_limit(RLIMIT_NOFILE));
    }
    return words;
}

void rk_shortage_print(RkShortage shortage)
{
    char line[sizeof(RkShortageText) + sizeof "rankle: \n"];
    int length = snprintf(line, sizeof line, "rankle: %s\n", rk_shortage_describe(shortage).text);
    (void)!write(STDERR_FILENO, line, length);
}

void rk_shortage_set_last_resort(RkLastResort last_resort, void *data)
{
    ending.last_resort = last_resort;
    ending.data = data;
    ending.owner = getpid();
}

void rk_shortage_set_status(int status)
{
    ending.status = status;
}

void rk_shortage_end(RkShortage shortage)
{
    static int is_ending;
    while (!g_atomic_int_compare_and_exchange(&is_ending, false, true)) {
        pause(); // Another thread is ending the process.
    }
    if (ending.last_resort && ending.owner == getpid()) {
        ending.last_resort(shortage, ending.data);
    }
    rk_shortage_print(shortage);
    _exit(ending.status);
}

RkShortage rk_shortage_tolerate(RkShortage shortage)
{
    RkShortage before = tolerated;
    tolerated = shortage;
    return before;
}

void rk_shortage_notice(RkShortage shortage)
{
    if (shortage != tolerated) {
        rk_shortage_end(shortage);
    }
}

void *rk_try_alloc(size_t size)
{
    RkShortage before = rk_shortage_tolerate(RK_SHORTAGE_MEMORY);
    void *block = g_try_malloc0(size);
    rk_shortage_tolerate(before);
    return block;
}

GMappedFile *rk_map_file(const char *path, GError **error)
{
    rk_autofd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return rk_map_fd(fd, path, false, error);
}

GMappedFile *rk_map_fd(int fd, const char *path, bool is_writable, GError **error)
{
    g_autoptr(GError) problem = NULL;
    GMappedFile *file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, is_writable, &problem);
    if (g_error_matches(problem, G_FILE_ERROR, G_FILE_ERROR_NOMEM)) {
        if (!error) {
            rk_shortage_end(RK_SHORTAGE_MEMORY);
        }
        g_set_error(error, RK_ERROR, RK_ERROR_SYSTEM, "cannot read %s: Rankle %s", path,
                    describe_memory().text);
    } else if (problem) {
        g_set_error(error, RK_ERROR, RK_ERROR_SYSTEM, "cannot read %s: %s", path, problem->message);
    } else if (!file) {
        rk_fail_errno(error, "cannot read %s", path);
    }
    return file;
}

int64_t rk_count_oom_kills(void)
{
    static const char key[] = "\noom_kill ";
    g_autofree char *text = NULL;
    const char *found =
        g_file_get_contents("/proc/vmstat", &text, NULL, NULL) ? strstr(text, key) : NULL;
    return found ? strtoll(found + strlen(key), NULL, 10) : -1;
}

void rk_offer_to_oom_killer(bool is_offered)
{
    static char usual[sizeof "-1000\n"];
    rk_autofd int fd = open(OOM_SCORE_PATH, O_RDWR | O_CLOEXEC);
    if (*usual || read(fd, usual, sizeof usual - 1) > 0) {
        const char *score = is_offered ? "1000" : usual;
        (void)!write(fd, score, strlen(score));
    }
}

const char *rk_shortage_explain_kill(int64_t earlier_oom_kills)
{
    return rk_count_oom_kills() > earlier_oom_kills
               ? "was killed, probably for lack of memory, since the kernel's OOM killer was at "
                 "work; raise the job's memory limit (its cgroup's, such as Slurm's --mem)"
               : NULL;
}
