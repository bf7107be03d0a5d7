/* suite.c: the start and end of a test program; see shell.h. */
#include "support/job.h"

#include <glib/gstdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// Returns in a child. The parent stays to clear up, since a failed assertion aborts, and would
// leave ranks spinning.
static void start_guardian(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t tests = fork();
    g_assert_no_errno(tests);
    if (tests == 0) {
        return;
    }
    int status;
    while (wait(&status) != tests) {
    }
    do {
        kill_process_tree(getpid());
    } while (wait(NULL) > 0);
    shell_ok("rm -rf \"$SCRATCH\"");
    _exit(shell_status(status));
}

void suite_init(int *argc, char ***argv)
{
    g_autofree char *scratch = g_dir_make_tmp("rankle-test-XXXXXX", NULL);
    g_assert_nonnull(scratch);
    // Some tests run commands as another user.
    g_assert_no_errno(g_chmod(scratch, 0755));
    g_assert_no_errno(g_chdir(scratch));

    const char *const settings[][2] = {
        {"SCRATCH", scratch},
        {"RANKLE", RK_TEST_BUILD_DIR "/rankle"},
        {"BUILD", RK_TEST_BUILD_DIR},
        {"TESTS", RK_TEST_SOURCE_DIR},
        {"FIXTURES", RK_TEST_SOURCE_DIR "/fixtures"},
        {"SLURM_CONF", "/dev/null"}, // Keeps Rankle from asking the machine's own Slurm.
        {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"OMPI_MCA_mpi_yield_when_idle", "1"},
        {"OMPI_MCA_orte_tmpdir_base", scratch},
        {"OMPI_MCA_btl_vader_backing_directory", scratch},
        {"OMPI_MCA_btl", "self,vader"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_setenv(settings[i][0], settings[i][1], true);
    }
    g_unsetenv("DEBUGINFOD_URLS");
    g_unsetenv("NO_COLOR");
    g_unsetenv("COLUMNS");
    start_guardian();
    g_test_init(argc, argv, NULL);
}

bool suite_has_root(const char *reason)
{
    if (geteuid() == 0) {
        return true;
    }
    g_autofree char *message = g_strconcat("needs root ", reason, NULL);
    if (*g_test_get_path()) {
        g_test_skip(message);
    } else {
        g_print("1..0 # SKIP %s\n", message);
    }
    return false;
}

bool suite_has_fuse(void)
{
    if (access("/dev/fuse", F_OK) != 0) {
        g_test_skip("this machine has no /dev/fuse");
        return false;
    }
    return access("/dev/fuse", R_OK | W_OK) == 0 || suite_has_root("to open /dev/fuse");
}

int suite_run(void)
{
    return g_test_run();
}
