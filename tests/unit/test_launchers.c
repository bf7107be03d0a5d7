/* What the launchers' layer does with files and commands that are not as they should be. */
#include "common/base/error.h"
#include "common/base/mounts.h"
#include "node/launchers/cuda_settings.h"
#include "node/launchers/error_line.h"
#include "node/launchers/slurm.h"
#include "support/shell.h"

static void test_dump_folder_is_no_link(void)
{
    shell_ok("mkdir results dumps && touch results/kept dumps/gone && ln -s results link");
    rk_cuda_remove_folder("link");
    rk_cuda_remove_folder("dumps");
    shell_ok("test -e results/kept && test ! -e dumps");
}

static void test_silent_slurm_denies_no_step(void)
{
    shell_ok("mkdir bin && cd bin && "
             "printf '#!/bin/sh\\necho \"7|%%s|RUNNING|n1|7|app\"\\n' $UID >squeue && "
             "printf '#!/bin/sh\\nexec sleep 60\\n' >scontrol && chmod +x *");
    g_autofree char *path = g_strconcat("bin:", g_getenv("PATH"), NULL);
    g_setenv("PATH", path, true);
    g_auto(RkSlurmPlace) place = {0};
    g_autoptr(GError) error = NULL;
    g_assert_false(rk_slurm_find("7.0", G_TIME_SPAN_SECOND, &place, &error));
    g_assert_error(error, RK_ERROR, RK_ERROR_TIMEOUT);
}

static void test_error_line(void)
{
    static const char *const cases[][2] = {
        {"srun: cluster configuration lacks support for cpu binding\n"
         "srun: error: Unable to create step for job 1: Access/permission denied",
         "srun: error: Unable to create step for job 1: Access/permission denied"},
        {"slurmstepd: error: Unable to create TMPDIR [/x]: Permission denied\n"
         "slurmstepd: error: execve(): /none: No such file or directory\n"
         "srun: error: node1: tasks 0-1: Exited with exit code 2",
         "slurmstepd: error: execve(): /none: No such file or directory"},
        {"Warning: Permanently added 'n1' (ED25519) to the list of known hosts.\r\n"
         "*******\r\nIdle sessions are timed out.\r\n\r\nbash: /x/rankle: No such file\n",
         "bash: /x/rankle: No such file"},
        {"@@@@\n@ WARNING: REMOTE HOST IDENTIFICATION HAS CHANGED! @\nHost key verification "
         "failed.",
         "Host key verification failed."},
        {"Access denied: you have no active jobs on this node\nConnection closed by n1 port 22",
         "Access denied: you have no active jobs on this node; Connection closed by n1 port 22"},
        {"Unauthorised use is refused.\nThis account is currently not available.",
         "Unauthorised use is refused.; This account is currently not available."},
        {"srun: error: node1: task 0: Killed", "srun: error: node1: task 0: Killed"},
        {"srun: cluster configuration lacks support for cpu binding\n", NULL},
        {"", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *line = rk_error_line_find(cases[i][0]);
        g_assert_cmpstr(line, ==, cases[i][1]);
    }
}

static void test_locks_of_file_systems(void)
{
    const struct {
        char *type, *option;
        bool shares;
    } cases[] = {{"nfs4", "local_lock=none", true},
                 {"nfs", "local_lock=all", false},
                 {"lustre", "flock", true},
                 {"lustre", "localflock", false},
                 {"fuse.sshfs", "rw", false}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        RkMount mount = {"/", cases[i].type, (char *[]){cases[i].option, NULL}, .has_server = true};
        g_assert_cmpint(rk_mount_shares_locks(&mount), ==, cases[i].shares);
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/dump-folder-is-no-link", test_dump_folder_is_no_link);
    g_test_add_func("/silent-slurm-denies-no-step", test_silent_slurm_denies_no_step);
    g_test_add_func("/error-line", test_error_line);
    g_test_add_func("/locks-of-file-systems", test_locks_of_file_systems);
    return suite_run();
}
