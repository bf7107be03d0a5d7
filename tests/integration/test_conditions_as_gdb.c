/* Random conditions on every line of a program stop where plain gdb's do, and change no result. */
#include "support/shell.h"

// Otherwise a caller leaves out those parts of an array's descriptor that only the debugger reads.
#define FORTRAN_O2 "-O2 -fno-ipa-modref"

typedef struct {
    const char *compiler, *extension, *flags, *mode;
    bool is_quick;
} Case;

static void test_case(gconstpointer data)
{
    const Case *self = data;
    shell_ok("%s -g %s \"$FIXTURES/conditions/mixed.%s\" -o mixed -lm", self->compiler, self->flags,
             self->extension);
    for (int seed = 1; seed <= (g_test_slow() ? 4 : 1); seed++) {
        g_autofree char *counts =
            shell_output("python3 -B \"$TESTS/support/compare_conditions.py\" \"$RANKLE\" ./mixed "
                         "\"$FIXTURES/conditions/mixed.%s\" %d %s",
                         self->extension, seed, self->mode);
        g_auto(GStrv) numbers = g_strsplit(counts, " ", -1);
        guint64 n_hits = g_ascii_strtoull(numbers[0], NULL, 10),
                n_in_rank = g_ascii_strtoull(numbers[1], NULL, 10),
                n_breakpoints = g_ascii_strtoull(numbers[2], NULL, 10);
        g_assert_cmpuint(n_hits, >, 10);
        g_assert_cmpuint(2 * n_in_rank, >, n_breakpoints);
    }
}

int main(int argc, char **argv)
{
    static const Case cases[] = {
        {"gcc", "c", "-O0", "stops", true},
        {"gcc", "c", "-O2", "stops"},
        {"gcc", "c", "-O2 -no-pie -gdwarf-4", "stops"},
        {"clang", "c", "-O0", "stops"},
        {"clang", "c", "-O2", "stops"},
        {"gcc", "c", "-O0", "traces"},
        {"gcc", "c", "-O2", "traces", true},
        {"gcc", "c", "-O0 -DNO_LONGJMP", "steps"},
        {"gcc", "c", "-O2 -DNO_LONGJMP", "steps"},
        {"g++", "cpp", "-O0", "stops"},
        {"g++", "cpp", "-O2", "stops", true},
        {"clang++", "cpp", "-O0", "stops"},
        {"g++", "cpp", "-O0", "traces"},
        {"g++", "cpp", "-O0", "steps"},
        {"gfortran", "f90", "-O0", "stops", true},
        {"gfortran", "f90", FORTRAN_O2, "stops"},
        {"gfortran", "f90", "-O0", "traces"},
        {"gfortran", "f90", FORTRAN_O2, "traces"},
        {"gfortran", "f90", "-O0", "steps"},
        {"gfortran", "f90", "-O2", "steps"},
    };
    suite_init(&argc, &argv);
    for (const Case *each = cases; each < cases + G_N_ELEMENTS(cases); each++) {
        g_autofree char *path = g_strdelimit(
            g_strdup_printf("/%s/%s%s", each->mode, each->compiler, each->flags), " ", '_');
        if (each->is_quick || g_test_slow()) {
            g_test_add_data_func(path, each, test_case);
        }
    }
    return suite_run();
}
