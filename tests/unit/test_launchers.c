/* What the launchers' layer does with files and commands that are not as they should be. */
#include "common/base/error.h"
#include "node/launchers/cuda_settings.h"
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

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/dump-folder-is-no-link", test_dump_folder_is_no_link);
    g_test_add_func("/silent-slurm-denies-no-step", test_silent_slurm_denies_no_step);
    return suite_run();
}
