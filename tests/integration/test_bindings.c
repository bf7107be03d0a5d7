/* One preload library serves every way of calling MPI. Each fixture ends in the same deadlock,
 * whose proof and explanation come out only if all the calls before it were counted once. */
#include "support/hang_job.h"

#define CXX "mpicxx.$MPI -w -g -DOMPI_SKIP_MPICXX \"$FIXTURES/mpi_binding.cpp\" -o app "
#define FORTRAN "mpif90.$MPI -w -g \"$FIXTURES/mpi_binding.F90\" -o app "
#define TOOL "mpicc.$MPI -g -fPIC \"$FIXTURES/pmpi_tool.c\" "
#define ABI "\"$TESTS/../build-tools/mpi-abi\"" // From scripts/install-tools.
#define PYTHON "mpirun.openmpi -n 2 /usr/bin/python3 \"$FIXTURES/mpi_binding.py\""

typedef struct {
    const char *name;
    Quick quick;
    const char *build;
    const char *settings; // For the launcher, after Rankle has made its own.
} Variant;

static const Variant variants[] = {
    {"c++", QUICK_NEITHER, CXX "-O2"},
    {"sanitized", QUICK_OPENMPI, CXX "-fsanitize=address,undefined"},
    {"mpif.h", QUICK_NEITHER, FORTRAN},
    {"use-mpi", QUICK_OPENMPI, FORTRAN "-DUSE_MPI"},
    {"use-mpi-f08", QUICK_MPICH, FORTRAN "-DUSE_F08"},
    {"tool/linked", QUICK_MPICH, TOOL "-shared -o libtool.so && " CXX "./libtool.so"},
    {"tool/static", QUICK_NEITHER, TOOL "-c -o tool.o && " CXX "tool.o"},
    {"tool/preloaded-first", QUICK_NEITHER, TOOL "-shared -o libtool.so && " CXX,
     "LD_PRELOAD=./libtool.so:$LD_PRELOAD"},
    {"tool/preloaded-last", QUICK_NEITHER, TOOL "-shared -o libtool.so && " CXX,
     "LD_PRELOAD=$LD_PRELOAD:./libtool.so"},
};

static void assert_the_deadlock(const Output *job)
{
    assert_hang(job, "proven deadlock", "Rank 0 expects tag 7, but rank 1 has sent it tag 5");
    g_autofree char *pending = hang_job_query("[.pending[] | [.rank, .peer, .tag, .count]] | sort");
    g_assert_cmpstr(pending, ==, "[[0,1,5,1],[0,1,7,1],[1,0,5,1],[1,0,7,1]]");
}

static void test_variant(const char *mpi, const void *data)
{
    const Variant *variant = data;
    shell_ok("MPI=%s; %s", mpi, variant->build);
    g_autoptr(Output) job = hang_job_run("", "sh -c '%s exec mpirun.%s -n 2 ./app'",
                                         variant->settings ? variant->settings : "", mpi);
    assert_the_deadlock(job);
    if (g_str_has_prefix(variant->name, "tool/")) {
        assert_contains(job->out, "the tool saw tag 5");
    }
}

static void test_mpi4py(void)
{
    g_autoptr(Output) job = hang_job_run("", PYTHON);
    assert_the_deadlock(job);
}

static void test_mpi4py_thread(void)
{
    g_autoptr(Output) job = hang_job_run(KILL_WHEN_QUIET, PYTHON " thread");
    assert_hang(job, "likely stall", "has another thread that may still act");
}

static void test_standard_abi(void)
{
    shell_ok("MPICH_CXX=c++ " ABI "/bin/mpicxx_abi -g -Wl,-rpath," ABI "/lib "
             "\"$FIXTURES/mpi_binding.cpp\" -o app && ldd app | grep libmpi_abi");
    g_autoptr(Output) job = hang_job_run("", ABI "/bin/mpiexec -n 2 ./app");
    assert_the_deadlock(job);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++) {
        hang_test_add(variants[i].name, variants[i].quick, test_variant, &variants[i]);
    }
    g_test_add_func("/mpi4py/deadlock", test_mpi4py);
    if (g_test_slow()) {
        g_test_add_func("/mpi4py/thread", test_mpi4py_thread);
        g_test_add_func("/standard-abi", test_standard_abi);
    }
    return suite_run();
}
