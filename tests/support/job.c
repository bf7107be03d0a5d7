#include "support/job.h"

#include "common/base/scoped.h"
#include "node/target/proc.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

Job *job_start(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *command = g_strdup_vprintf(format, args);
    va_end(args);

    Job *job = g_new0(Job, 1);
    job->log = g_build_filename(g_getenv("SCRATCH"), "job-XXXXXX.log", NULL);
    rk_autofd int log = g_mkstemp_full(job->log, O_WRONLY | O_APPEND | O_CLOEXEC, 0644);
    g_assert_no_errno(log);
    const char *argv[] = {"bash", "-c", command, NULL};
    g_autoptr(GError) error = NULL;
    g_spawn_async_with_pipes_and_fds(
        NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, -1, log, log,
        NULL, NULL, 0, &job->pid, &job->input, NULL, NULL, &error);
    g_assert_no_error(error);
    return job;
}

void job_free(Job *job)
{
    if (!job->reaped) {
        kill_process_tree(job->pid);
        waitpid(job->pid, NULL, 0);
    }
    rk_close(&job->input);
    g_free(job->log);
    g_free(job);
}

char *job_output(const Job *job)
{
    char *text = NULL;
    g_assert_true(g_file_get_contents(job->log, &text, NULL, NULL));
    return text;
}

void job_await_output(const Job *job, const char *text, unsigned count)
{
    for (gint64 deadline_us = test_deadline_us();; g_usleep(5000)) {
        g_autofree char *output = job_output(job);
        unsigned found = 0;
        for (const char *at = output; (at = strstr(at, text)); at += strlen(text)) {
            found++;
        }
        if (found >= count) {
            return;
        }
        if (g_get_monotonic_time() > deadline_us) {
            g_error("gave up waiting for '%s' %u times in:\n%s", text, count, output);
        }
    }
}

int job_finish(Job *job)
{
    rk_close(&job->input);
    int status;
    for (gint64 deadline_us = test_deadline_us(); waitpid(job->pid, &status, WNOHANG) != job->pid;
         g_usleep(5000)) {
        if (g_get_monotonic_time() > deadline_us) {
            g_error("gave up waiting for the job to end:\n%s", job_output(job));
        }
    }
    job->reaped = true;
    return shell_status(status);
}

GArray *list_process_tree(pid_t pid)
{
    g_autoptr(GArray) all = rk_proc_list_processes();
    g_autofree RkProcStat *stats = g_new0(RkProcStat, all->len);
    for (size_t i = 0; i < all->len; i++) {
        rk_proc_stat(g_array_index(all, pid_t, i), &stats[i]);
    }
    GArray *tree = g_array_append_val(g_array_new(false, false, sizeof(pid_t)), pid);
    for (size_t parent = 0; parent < tree->len; parent++) {
        for (size_t i = 0; i < all->len; i++) {
            if (stats[i].parent == g_array_index(tree, pid_t, parent)) {
                g_array_append_val(tree, g_array_index(all, pid_t, i));
            }
        }
    }
    return tree;
}

void kill_process_tree(pid_t pid)
{
    g_autoptr(GArray) tree = list_process_tree(pid);
    for (size_t i = 0; i < tree->len; i++) {
        if (g_array_index(tree, pid_t, i) != getpid()) {
            kill(g_array_index(tree, pid_t, i), SIGKILL);
        }
    }
}

void assert_job_unharmed(const Job *job)
{
    g_autoptr(GArray) tree = list_process_tree(job->pid);
    for (size_t i = 0; i < tree->len; i++) {
        g_autoptr(GArray) threads = rk_proc_list_threads(g_array_index(tree, pid_t, i));
        for (size_t j = 0; j < threads->len; j++) {
            pid_t tid = g_array_index(threads, pid_t, j);
            RkProcStat stat;
            // The kernel frees the tracees of a killed tracer a moment after its parent has died.
            await(rk_proc_status_number(tid, "TracerPid") <= 0);
            await(!rk_proc_stat(tid, &stat) || g_ascii_tolower(stat.state) != 't');
        }
    }
}
