#include "common/base/file_prober.h"

#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "common/base/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    BLOCK_BYTES = 4096,
    TICK_MS = 100,
};

struct RkFileProber {
    pid_t pid;
    int fd;
};

typedef struct {
    RkProbeKind kind;
    char path[4096];
} Question;

// The page cache may have both ends of a file whose middle can no longer be read. O_DIRECT makes
// the server answer.
static void read_ends(const char *path, off_t size)
{
    _Alignas(BLOCK_BYTES) char block[BLOCK_BYTES];
    int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
    rk_autofd int fd = open(path, flags | O_DIRECT);
    if (fd < 0 || pread(fd, block, sizeof block, 0) < 0) {
        rk_close(&fd);
        fd = open(path, flags);
    }
    for (int i = 0; i < 2 && pread(fd, block, sizeof block, i * ((size - 1) & -BLOCK_BYTES)) > 0;
         i++) {
    }
}

// The parent may have threads, so this makes only system calls.
static void serve(int fd)
{
    for (Question question; recv(fd, &question, sizeof question, 0) == sizeof question;) {
        RkProbeAnswer answer = {0};
        struct stat file;
        if (question.kind == RK_PROBE_LINK) {
            bool is_link = readlink(question.path, answer.target, sizeof answer.target - 1) >= 0;
            answer.error_number = is_link ? 0 : errno;
        } else if (stat(question.path, &file) == 0 && question.kind == RK_PROBE_CONTENTS &&
                   S_ISREG(file.st_mode)) {
            read_ends(question.path, file.st_size);
        }
        send(fd, &answer, sizeof answer, MSG_NOSIGNAL);
    }
}

static GArray *list_descriptors_to_close(bool (*may_hang)(const char *path), int kept)
{
    GArray *fds = g_array_new(false, false, sizeof(int));
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *link = g_strconcat("/proc/self/fd/", name, NULL),
                        *path = g_file_read_link(link, NULL);
        int fd = (int)strtol(name, NULL, 10);
        if (fd != kept && !(path && *path == '/' && may_hang(path))) {
            g_array_append_val(fds, fd);
        }
    }
    return fds;
}

RkFileProber *rk_file_prober_start(bool (*may_hang)(const char *path))
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        return NULL;
    }
    rk_autofd int theirs = ends[1];
    g_autoptr(GArray) others = list_descriptors_to_close(may_hang, theirs);
    RkShortage tolerated = rk_shortage_tolerate(RK_SHORTAGE_PROCESSES);
    pid_t pid = fork();
    rk_shortage_tolerate(tolerated);
    if (pid == 0) {
        // A signal for the job must not end the child, whose end the parent would see as the job's.
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        setsid();
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, RK_FILE_PROBER_NAME);
        RK_FOREACH_VALUE (const int, fd, others) {
            close(*fd);
        }
        serve(theirs);
        _exit(0);
    }
    if (pid < 0) {
        close(ends[0]);
        return NULL;
    }
    return g_memdup2(&(RkFileProber){pid, ends[0]}, sizeof(RkFileProber));
}

void rk_file_prober_free(RkFileProber *prober)
{
    // It is not waited for, since it closes files as it ends, and so may hang on another mount.
    close(prober->fd);
    waitpid(prober->pid, NULL, WNOHANG);
    g_free(prober);
}

static bool waits_for_processor(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid), *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) && strstr(text, ") R ");
}

bool rk_file_prober_ask(RkFileProber *prober, RkProbeKind kind, const char *path,
                        int64_t patience_us, RkProbeAnswer *answer)
{
    Question question = {kind};
    g_strlcpy(question.path, path, sizeof question.path);
    send(prober->fd, &question, sizeof question, MSG_NOSIGNAL);
    int64_t deadline_us = g_get_monotonic_time() + patience_us;
    while (!rk_fd_block_until_ready(prober->fd, POLLIN, TICK_MS)) {
        int64_t late_us = g_get_monotonic_time() - deadline_us;
        if (late_us > patience_us || (late_us > 0 && !waits_for_processor(prober->pid))) {
            return false;
        }
    }
    if (recv(prober->fd, answer, sizeof *answer, 0) != sizeof *answer) {
        answer->error_number = EPIPE;
    }
    return true;
}

bool rk_file_prober_has_returned(const RkFileProber *prober)
{
    return rk_fd_is_ready(prober->fd, POLLIN);
}
