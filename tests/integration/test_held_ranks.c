/* A cycle through MPI and a lock or barrier is one deadlock, and is proven. Correct programs that
 * look like one for a while are left to finish. */
#include "support/hang_job.h"
#include "support/python.h"

#define C_FILE "mpi_held.c"
#define PYTHON_FILE "mpi_held.py"
#define COMPILE " -D_GNU_SOURCE -g -fopenmp \"$FIXTURES/" C_FILE "\" -o "

typedef struct {
    const char *name, *summary, *cause, *culprits, *mark;
    Quick quick;
} Case;

static const Case cases[] = {
    {"mutex", "waits for a mutex that the main thread holds .* is in MPI_Recv", "lock-held", "0",
     "receive"},
    {"barrier", "waits at an OpenMP barrier for the main thread", "cycle", "0-1", "receive"},
    {"critical", "waits for an OpenMP critical section or lock", "lock-held", "0", "receive"},
    {"twice", "a mutex that it itself holds", "thread-deadlock", "0", "twice"},
    {"file-lock", "waits for a file lock that rank 1 holds", "lock-held", "1", "receive",
     QUICK_OPENMPI},
};

static const char *const correct[] = {"timed-mutex", "released-by-other", "file-lock-with-alarm",
                                      "file-lock-with-helper", "semaphore-with-alarm"};

static void build(const char *mpi)
{
    shell_ok("[ -e held.%s ] || mpicc.%s" COMPILE "held.%s", mpi, mpi, mpi);
}

static void assert_case(const Output *job, const Case *self, const char *file)
{
    assert_hang(job, "proven deadlock", self->summary);
    assert_jq("out/report.json", ".verdict.cause.kind", self->cause);
    assert_culprit(self->culprits, file, self->mark);
}

static void test_deadlock(const char *mpi, const void *data)
{
    const Case *self = data;
    build(mpi);
    g_autoptr(Output) job = hang_job_run("", "mpirun.%s -n 2 ./held.%s %s", mpi, mpi, self->name);
    assert_case(job, self, C_FILE);
}

static void test_llvm_openmp(gconstpointer data)
{
    const Case *self = data;
    shell_ok("[ -e held.clang ] || OMPI_CC=clang mpicc.openmpi" COMPILE "held.clang");
    // LLVM's runtime spins for a critical section, and a thread that runs is never ruled out.
    const char *verdict = g_str_equal(self->name, "critical") ? "likely stall" : "proven deadlock";
    g_autoptr(Output) job =
        hang_job_run(hang_job_options(verdict), "mpirun.openmpi -n 2 ./held.clang %s", self->name);
    assert_hang(job, verdict, self->summary);
    assert_culprit(self->culprits, C_FILE, self->mark);
}

static void test_std_mutex(const char *mpi, const void *unused G_GNUC_UNUSED)
{
    shell_ok("mpicxx.%s -g -O2 \"$FIXTURES/mpi_held.cc\" -o cxx", mpi);
    g_autoptr(Output) job = hang_job_run("", "mpirun.%s -n 2 ./cxx", mpi);
    assert_case(job, &cases[0], "mpi_held.cc");
}

static void test_python(gconstpointer data)
{
    const Case *self = data;
    shell_ok("mpicc.openmpi -shared -fPIC \"$FIXTURES/mpi_held_extension.c\" -o extension.so");
    g_autoptr(Output) job = hang_job_run(
        "", "mpirun.openmpi -n 2 " DEBIAN_PYTHON " \"$FIXTURES/" PYTHON_FILE "\" %s", self->name);
    assert_case(job, self, PYTHON_FILE);
}

static void test_correct(const char *mpi, const void *name)
{
    build(mpi);
    g_autoptr(Output) job = hang_job_run(
        "--hang-after 2s", "env DELAY=5 mpirun.%s -n 2 ./held.%s %s", mpi, mpi, (const char *)name);
    g_assert_cmpint(job->status, ==, 0);
    assert_lacks(job->err, "(proven)");
    assert_jq("out/report.json", ".outcome", "finished");
}

static void test_crash(const char *mpi, const void *unused G_GNUC_UNUSED)
{
    build(mpi);
    g_autoptr(Output) job =
        hang_job_run(KILL_WHEN_QUIET, "mpirun.%s -n 2 ./held.%s barrier-in-handler", mpi, mpi);
    assert_contains(job->err, "its handler for SIGSEGV has not returned");
    assert_failure("crash signal", "got SIGSEGV");
    assert_culprit("0", C_FILE, "fault");
}

int main(int argc, char **argv)
{
    static const Case python_cases[] = {
        {"lock", "a Python lock that thread \"receiver\" holds", "lock-held", "0", "lock"},
        {"gil", "the GIL, which thread \"receiver\" holds", "lock-held", "0", "gil"},
    };
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        hang_test_add(cases[i].name, cases[i].quick, test_deadlock, &cases[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(correct); i++) {
        hang_test_add(correct[i], QUICK_NEITHER, test_correct, correct[i]);
    }
    hang_test_add("std-mutex", QUICK_NEITHER, test_std_mutex, NULL);
    hang_test_add("barrier-in-handler", QUICK_NEITHER, test_crash, NULL);
    if (g_test_slow()) {
        g_test_add_data_func("/llvm/barrier", &cases[1], test_llvm_openmp);
        g_test_add_data_func("/llvm/critical", &cases[2], test_llvm_openmp);
        g_test_add_data_func("/python/lock", &python_cases[0], test_python);
        g_test_add_data_func("/python/gil", &python_cases[1], test_python);
    }
    return suite_run();
}
