#include "front_end/run/job_hold.h"

#include "common/base/duration.h"
#include "common/base/host_list.h"
#include "common/base/scoped.h"
#include "common/base/task.h"
#include "node/launchers/slurm.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#define DEBUGGER_POLL_US (50 * G_TIME_SPAN_MILLISECOND)

// In a foreground process group of its own, the debugger alone gets the keys and Ctrl-C, although
// the launcher reads the terminal too.
static void take_terminal(gpointer unused G_GNUC_UNUSED)
{
    setpgid(0, 0);
    tcsetpgrp(STDIN_FILENO, getpid());
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool start_debugger(RkHold *hold, pid_t launch)
{
    int terminal = hold->terminal =
        isatty(STDERR_FILENO) ? open("/dev/tty", O_RDWR | O_CLOEXEC) : -1;
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL),
                    *target = g_strdup_printf("%d", launch);
    return tcgetpgrp(terminal) == getpgrp() &&
           g_spawn_async_with_fds(NULL, (char *[]){self, "debug", target, NULL}, NULL,
                                  G_SPAWN_DO_NOT_REAP_CHILD, take_terminal, NULL, &hold->debugger,
                                  terminal, terminal, terminal, NULL);
}

static char *format_join_command(const RkReport *report, pid_t launch)
{
    const RkLabel *only = report->hosts->items->len == 1 ? report->hosts->items->pdata[0] : NULL;
    bool is_all_here = only && g_str_equal(only->text, g_get_host_name());
    const char *job = rk_slurm_own_job_name();
    // salloc's command runs outside the job's nodes, where --job does not look.
    if (job && (!is_all_here || g_getenv("SLURMD_NODENAME"))) {
        return g_strdup_printf("rankle debug --job %s", job);
    }
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    RK_FOREACH (const RkLabel, host, report->hosts->items) {
        g_ptr_array_add(hosts, (gpointer)host->text);
    }
    g_autofree char *list = rk_host_list_format(hosts, SIZE_MAX);
    return hosts->len > 1 ? g_strdup_printf("rankle debug --hosts '%s'", list)
                          : g_strdup_printf("rankle debug %d", launch);
}

static void prepare_for_core(RkIncidents *incidents, RkWatch *watch)
{
    const GArray *failures = incidents->report->failures;
    if (failures->len > 0 && incidents->folder.path) {
        g_autofree char *path = rk_run_folder_core_path(
            &incidents->folder, g_array_index(failures, RkFailure, 0).rank, false);
        RkNode *node = rk_incidents_find_node(incidents, watch->agents,
                                              g_array_index(failures, RkFailure, 0).rank);
        rk_watch_ask(watch, node, &rk_hold_request_schema, &(RkHoldRequest){path}, NULL);
    }
}

void rk_hold_begin(RkHold *hold, RkIncidents *incidents, RkWatch *watch, pid_t launch,
                   int64_t patience_us)
{
    *hold = (RkHold){.is_on = true, .until_us = g_get_monotonic_time() + patience_us};
    prepare_for_core(incidents, watch);
    if (!start_debugger(hold, launch)) {
        g_autofree char *line = format_join_command(incidents->report, launch),
                        *time = rk_duration_format(patience_us);
        rk_incidents_say(incidents, "the job on %s is held for %s; join it with: %s",
                         g_get_host_name(), time, line);
    }
}

bool rk_hold_is_over(RkHold *hold, const RkWatch *watch)
{
    hold->has_debugger_joined |= watch->had_debugger || hold->debugger;
    if (hold->debugger) {
        siginfo_t end = {0};
        return waitid(P_PID, hold->debugger, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid;
    }
    return !watch->had_debugger &&
           (hold->has_debugger_joined || g_get_monotonic_time() >= hold->until_us);
}

void rk_hold_end(RkHold *hold, RkWatch *watch)
{
    if (hold->debugger) {
        // The launch may end first, and the user keeps the terminal until the debugger ends too.
        while (waitpid(hold->debugger, NULL, WNOHANG) == 0) {
            rk_sleep_until(g_get_monotonic_time() + DEBUGGER_POLL_US);
        }
        tcsetpgrp(hold->terminal, getpgrp());
        kill(0, SIGCONT); // Whoever has read the terminal meanwhile was stopped for it.
    }
    for (RkNode *node; (node = g_queue_pop_head(&hold->nodes));) {
        rk_watch_resume(watch, node);
    }
    if (hold->is_on) {
        rk_close(&hold->terminal);
    }
    *hold = (RkHold){0};
}
