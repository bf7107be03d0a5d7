/* When the roster forgets a job. */
#include "node/watch/process_table.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
    NOBODY = 65534,
};

static bool keeps_empty_job(pid_t launcher)
{
    g_autoptr(RkProcessTable) process_table = rk_process_table_new(NULL, 0, false);
    g_autoptr(RkJob) job = rk_job_new(&rk_launchers[0], 2);
    job->launcher_pid = launcher;
    rk_process_table_add_job(process_table, job, "job");
    rk_process_table_tidy(process_table);
    return rk_process_table_find_job(process_table, "job") != NULL;
}

// As root, this program stands for slurmstepd, and its child for a user's agent.
static void test_lasts_with_its_launcher(void)
{
    pid_t child = fork();
    if (child == 0) {
        _exit((geteuid() == 0 && setuid(NOBODY) != 0) || !keeps_empty_job(getppid()));
    }
    int status = -1;
    waitpid(child, &status, 0);
    g_assert_cmpint(status, ==, 0);
    g_assert_false(keeps_empty_job(child));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/roster/job-lasts-with-its-launcher", test_lasts_with_its_launcher);
    return g_test_run();
}
