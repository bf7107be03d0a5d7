/* Durations, text from targets, and the names of functions and MPI calls. */
#include "common/base/duration.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "node/runtimes/mpi_calls.h"
#include "node/symbols/names.h"

#include <string.h>

static void test_durations(void)
{
    static const struct {
        const char *text;
        int64_t us;
        const char *shown;
    } rows[] = {
        {"0", 0, "0 ms"},           {"500ms", 500000, "500 ms"},  {"999.9ms", 999900, "1 s"},
        {"2s", 2000000, "2 s"},     {"4.1", 4100000, "4.1 s"},    {"1.5m", 90000000, "90 s"},
        {"5m", 300000000, "5 min"}, {"3h", 10800000000, "3.0 h"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        int64_t us;
        g_assert_true(rk_duration_parse(rows[i].text, &us, NULL));
        g_assert_cmpint(us, ==, rows[i].us);
        g_autofree char *shown = rk_duration_format(us);
        g_assert_cmpstr(shown, ==, rows[i].shown);
    }
}

static void test_bad_durations(void)
{
    static const char *const texts[] = {"",    "s",    "-1",  "1e3", "0x10",  "inf",
                                        "nan", "1..2", "1,5", "2d",  "1m30s", "99999h"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;
        int64_t us;
        g_assert_false(rk_duration_parse(texts[i], &us, &error));
        g_assert_error(error, RK_ERROR, RK_ERROR_USAGE);
    }
}

static void test_printable(void)
{
    static const char *const rows[][2] = {
        {"größe_格子", "größe_格子"},
        {"\033[2J\n\a\x7f", "\\x1b[2J\\x0a\\x07\\x7f"},
        {"\xc2\x9b", "\\x9b"},
        {"\x9b", "\xef\xbf\xbd"},
        {"\xe2\x80\x8f\xe2\x80\xa8", "\\u200f\\u2028"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *shown = rk_text_printable(rows[i][0]);
        g_assert_cmpstr(shown, ==, rows[i][1]);
    }
}

static void test_interning(void)
{
    g_autofree char *huge = g_strnfill(100000, 'x');
    g_assert_cmpuint(strlen(rk_text_intern(huge)), ==, 4096);
    g_assert_true(g_str_has_suffix(rk_text_intern(huge), "x…"));
    g_assert_true(rk_text_intern(rk_text_intern(huge)) == rk_text_intern(huge));
    memcpy(huge + 4092, "é", sizeof "é" - 1);
    g_assert_true(g_str_has_suffix(rk_text_intern(huge), "x…"));
    huge[4096] = '\0';
    g_assert_cmpstr(rk_text_intern(huge), ==, huge);
    g_assert_true(rk_text_intern("a1") == rk_text_intern_printf("a%d", 1));
    g_assert_true(g_utf8_validate(rk_text_intern("\xff\xc3"), -1, NULL));
    g_assert_null(rk_text_intern(NULL));
}

static void test_patterns(void)
{
    g_assert_true(rk_text_matches("srun", "mpirun* srun"));
    g_assert_true(rk_text_matches("mpirun.mpich", "mpirun* srun"));
    g_assert_false(rk_text_matches("srun2", "mpirun* srun"));
    g_assert_false(rk_text_matches("sru", "mpirun* srun"));
    g_assert_false(rk_text_matches(NULL, "*"));
    g_assert_false(rk_text_matches("srun", NULL));
}

static void test_function_names(void)
{
    static const char *const rows[][4] = {
        {"poll@@GLIBC_2.2.5", "poll", "poll", NULL},
        {"relax.constprop.0.cold", "relax", "relax", NULL},
        {"main._omp_fn.1", "main._omp_fn.1", "main._omp_fn.1", NULL},
        {"__solver_MOD_relax", "solver::relax", "solver::relax", "fortran"},
        {"end_step_", "end_step", "end_step", "fortran"},
        {"_ZNK4mesh4Grid4sizeEv", "mesh::Grid::size", "mesh::Grid::size", "c++"},
        {"_Z3maxIiET_S0_S0_", "max<int>", "max<…>", "c++"},
        {"_ZN12_GLOBAL__N_14stepEv", "(anonymous namespace)::step", "step", "c++"},
        {"_ZN4GridIdElsEi", "Grid<double>::operator<<", "Grid<…>::operator<<", "c++"},
        {"_Z4nameB5cxx11v", "name", "name", "c++"},
        {"_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()", "main::{lambda}::operator()",
         "c++"},
        {"_Zbroken", "_Zbroken", "_Zbroken", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const char *language = NULL, *name = rk_name_from_symbol(rows[i][0], true, &language);
        g_assert_cmpstr(name, ==, rows[i][1]);
        g_assert_cmpstr(rk_name_shorten(name), ==, rows[i][2]);
        g_assert_cmpstr(language, ==, rows[i][3]);
    }
}

static void test_mpi_calls(void)
{
    static const struct {
        const char *function, *name;
        RkMpiKind kind;
    } rows[] = {
        {"PMPI_Send", "MPI_Send", RK_MPI_SEND},
        {"MPI_Recv_c", "MPI_Recv", RK_MPI_RECEIVE},
        {"mpi_recv", "MPI_Recv", RK_MPI_RECEIVE},
        {"mpi_waitall__", "MPI_Waitall", RK_MPI_EXCHANGE},
        {"MPI_BARRIER", "MPI_Barrier", RK_MPI_COLLECTIVE},
        {"ompi_allreduce_f", "MPI_Allreduce", RK_MPI_COLLECTIVE},
        {"pmpir_bcast_f08ts_large_", "MPI_Bcast", RK_MPI_COLLECTIVE},
        {"mpi_comm_split_f08_", "MPI_Comm_split", RK_MPI_COLLECTIVE},
        {"ompi_mpi_finalize", "MPI_Finalize", RK_MPI_FINALIZE},
        {"MPI_Wtime", "MPI_Wtime", RK_MPI_OTHER},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        RkMpiCall call;
        g_assert_true(rk_mpi_call_from_function(rows[i].function, true, &call));
        g_assert_cmpstr(call.name, ==, rows[i].name);
        g_assert_cmpint(call.kind, ==, rows[i].kind);
    }
}

static void test_users_functions_are_no_mpi_calls(void)
{
    static const char *const names[] = {"mpi_exchange", "MPI_Halo", "mpi_start", "mpi_barrier",
                                        "mpi_",         "main",     NULL};
    RkMpiCall call;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_assert_false(rk_mpi_call_from_function(names[i], false, &call));
    }
    // MPI may be linked into the program.
    g_assert_true(rk_mpi_call_from_function("MPI_Barrier", false, &call));
    g_assert_false(rk_mpi_call_from_function("ompi_request_default_wait", true, &call));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/words/durations", test_durations);
    g_test_add_func("/words/bad-durations", test_bad_durations);
    g_test_add_func("/words/printable", test_printable);
    g_test_add_func("/words/interning", test_interning);
    g_test_add_func("/words/patterns", test_patterns);
    g_test_add_func("/words/function-names", test_function_names);
    g_test_add_func("/words/mpi-calls", test_mpi_calls);
    g_test_add_func("/words/users-functions", test_users_functions_are_no_mpi_calls);
    return g_test_run();
}
