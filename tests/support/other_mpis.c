#include "support/other_mpis.h"

void other_mpis_prepare(const char *tools)
{
    shell_ok("mkdir mpis && \"$TESTS/support/mpi_commands.sh\" %s \"$PWD/mpis\"", tools);
    g_autofree char *path = g_strdup_printf("%s/mpis:%s", g_getenv("SCRATCH"), g_getenv("PATH"));
    g_setenv("PATH", path, true);
}

void other_mpis_add_test(const char *path, GTestDataFunc test)
{
    static const char *const mpis[] = {"openmpi5", "intel", "mvapich"};
    for (size_t i = 0; i < G_N_ELEMENTS(mpis); i++) {
        g_autofree char *full = g_strjoin("/", path, mpis[i], NULL);
        g_test_add_data_func(full, mpis[i], test);
    }
}
