#include "node/launchers/child.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "common/base/task.h"
#include "common/base/text.h"
#include "node/launchers/error_line.h"
#include "node/target/exit_watch.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

// Where the kernel has no descriptor for the end of a process.
#define POLL_US (2 * G_TIME_SPAN_MILLISECOND)

static char **make_environment(void)
{
    char **environment = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        if (rk_text_matches(*name, "SLURM_* SRUN_* SQUEUE_*") &&
            !rk_text_matches(*name, "SLURM_CONF* SLURM_JWT")) {
            environment = g_environ_unsetenv(environment, *name);
        }
    }
    return environment;
}

static void prepare_child(gpointer unused G_GNUC_UNUSED)
{
    setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

RkChild *rk_child_start(char **argv, const char *input, GError **error)
{
    g_autoptr(RkChild) child = g_new(RkChild, 1);
    *child =
        (RkChild){.out = memfd_create("out", MFD_CLOEXEC), .err = memfd_create("err", MFD_CLOEXEC)};
    rk_autofd int in = memfd_create("in", MFD_CLOEXEC);
    if (pwrite(in, input, strlen(input), 0) < 0) {
        rk_fail_errno(error, "cannot start %s", argv[0]);
        return NULL;
    }
    g_auto(GStrv) environment = make_environment();
    g_autoptr(GError) failure = NULL;
    // If there are not enough processes for an ssh to each host, the others are still read.
    RkShortage tolerated = rk_shortage_tolerate(RK_SHORTAGE_PROCESSES);
    g_spawn_async_with_fds(NULL, argv, environment, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH,
                           prepare_child, NULL, &child->pid, in, child->out, child->err, &failure);
    rk_shortage_tolerate(tolerated);
    if (g_error_matches(failure, G_SPAWN_ERROR, G_SPAWN_ERROR_FORK)) {
        g_set_error(error, RK_ERROR, RK_ERROR_SYSTEM, "cannot run %s: Rankle %s", argv[0],
                    rk_shortage_describe(RK_SHORTAGE_PROCESSES).text);
        return NULL;
    }
    if (failure) {
        g_set_error(error, RK_ERROR, RK_ERROR_SYSTEM, "cannot run %s: %s", argv[0],
                    g_error_matches(failure, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT)
                        ? "it is not in PATH"
                        : failure->message);
        return NULL;
    }
    return g_steal_pointer(&child);
}

static bool reap(RkChild *child)
{
    if (child->pid && waitpid(child->pid, &child->wait_status, WNOHANG) != 0) {
        child->pid = 0;
    }
    return !child->pid;
}

bool rk_child_await(RkChild *child, int64_t deadline_us)
{
    while (!reap(child) && g_get_monotonic_time() < deadline_us && !rk_task_is_cancelled()) {
        rk_autofd int end = rk_exit_watch_open(child->pid);
        rk_wait((RkWakeUp){&(GPollFD){end, G_IO_IN}, 1, .is_cancellable = true},
                end >= 0 ? deadline_us : MIN(deadline_us, g_get_monotonic_time() + POLL_US));
    }
    return !child->pid;
}

char *rk_child_read(int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd), *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return g_strstrip(g_utf8_make_valid(text ? text : "", -1));
}

char *rk_child_explain_failure(const RkChild *child)
{
    g_autofree char *text = rk_child_read(child->err);
    char *line = rk_error_line_find(text);
    int status = child->wait_status;
    return line ? line
           : WIFSIGNALED(status)
               ? g_strdup_printf("the command was killed by signal %d", WTERMSIG(status))
               : g_strdup_printf("the command ended with status %d, and gave no reason",
                                 WEXITSTATUS(status));
}

void rk_child_free(RkChild *child)
{
    if (!rk_child_await(child, 0)) {
        kill(child->pid, SIGTERM);
    }
    rk_close(&child->out);
    rk_close(&child->err);
    g_free(child);
}

char *rk_child_run(char **argv, int64_t patience_us, GError **error)
{
    g_autoptr(RkChild) child = rk_child_start(argv, "", error);
    if (!child) {
        return NULL;
    }
    if (!rk_child_await(child, g_get_monotonic_time() + patience_us)) {
        g_set_error(error, RK_ERROR, RK_ERROR_TIMEOUT,
                    "%s gave no answer in time; --timeout allows it more", argv[0]);
        return NULL;
    }
    if (child->wait_status != 0) {
        g_autofree char *words = rk_child_explain_failure(child);
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "%s failed: %s", argv[0], words);
        return NULL;
    }
    return rk_child_read(child->out);
}
