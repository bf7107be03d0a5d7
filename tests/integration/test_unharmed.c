/* Correct but unusual programs give the same under `rankle run` as alone, and are not ended. */
#include "support/hang_job.h"
#include "support/python.h"

typedef struct {
    const char *name;
    Quick quick;
    const char *expected; // The output, or a regular expression for Rankle's report.
} Program;

static const Program unusual[] = {
    {"coroutine", QUICK_MPICH, "6 barriers\n"},
    {"loader-error", QUICK_MPICH, "4: no-such-plugin.so: cannot open shared object file"},
    {"constructor-thread", QUICK_OPENMPI, "1 4\n"},
    {"own-error-codes", QUICK_OPENMPI, "1\n1\n1\n1\n1\n1\n1\n"},
    {"abandoned-call", QUICK_NEITHER, "done\n"},
    {"children-die", QUICK_NEITHER, "1 0x9\n"},
};

#define IN_HANDLER "Signal \\(likely\\): rank 0 got SIGSEGV"
#define BEHIND_LOCK "Stall \\(likely\\).*a file lock"

static const Program patient[] = {
    {"child-holds-lock", QUICK_NEITHER, BEHIND_LOCK},
    {"child-unlocks", QUICK_NEITHER, BEHIND_LOCK},
    {"daemon-unlocks", QUICK_NEITHER, BEHIND_LOCK},
    {"thread-unlocks", QUICK_NEITHER, BEHIND_LOCK},
    {"waiters-thread-sends", QUICK_NEITHER, BEHIND_LOCK},
    {"handler-unlocks", QUICK_NEITHER, BEHIND_LOCK},
    {"paused-handler", QUICK_NEITHER, IN_HANDLER},
    {"looping-handler", QUICK_NEITHER, IN_HANDLER},
    {"handler-awaits-child", QUICK_NEITHER, IN_HANDLER},
    {"handler-awaits-stream", QUICK_OPENMPI, IN_HANDLER},
    {"handler-awaits-rank", QUICK_NEITHER, IN_HANDLER},
};

G_GNUC_PRINTF(2, 3) static void assert_same(const char *expected, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *script = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(Output) without = shell("RUN=env; %s", script);
    g_autoptr(Output) with = shell("RUN=\"$RANKLE run --\"; %s", script);
    assert_contains(without->out, expected);
    g_assert_cmpstr(with->out, ==, without->out);
    g_assert_cmpint(with->status, ==, 0);
    assert_lacks(with->err, "rankle:");
}

static void build_unusual(const char *mpi)
{
    shell_ok("test -e unusual.%s || mpicc.%s -w -g -O1 -pthread -rdynamic "
             "\"$FIXTURES/mpi_unharmed.c\" -o unusual.%s",
             mpi, mpi, mpi);
    shell_ok("echo 'void start_plugin(void); __attribute__((constructor)) static void start(void) "
             "{ start_plugin(); }' | cc -shared -fPIC -xc - -o plugin.so");
}

static void test_unusual(const char *mpi, const void *data)
{
    const Program *program = data;
    build_unusual(mpi);
    assert_same(program->expected,
                "ulimit -c 0; ulimit -Ss $(ulimit -Hs); $RUN mpirun.%s -n 2 ./unusual.%s %s", mpi,
                mpi, program->name);
}

static void test_valgrind(void)
{
    build_unusual("mpich");
    assert_same("16 barriers\n", "$RUN mpirun.mpich -n 1 valgrind -q --error-exitcode=9 "
                                 "./unusual.mpich growing-frames");
}

static void test_weak_references(void)
{
    shell_ok("cc -pie -fPIC -Wl,-z,relro,-z,now \"$FIXTURES/mpi_probe.c\" -o serial");
    assert_same("0 0 0\n", "$RUN ./serial");
    shell_ok("mpicc.openmpi -Wl,--no-as-needed \"$FIXTURES/mpi_probe.c\" -o parallel");
    assert_same("1 ", "$RUN ./parallel");
}

// The stubs neither get MPI's calls nor end its record, so the deadlock after them is proven.
static void test_stubs_beside_mpi(void)
{
    shell_ok("cc -shared -fPIC -DSTUBS \"$FIXTURES/mpi_stubs.c\" -o libstubs.so && cc -shared "
             "-fPIC \"$FIXTURES/mpi_stubs.c\" -L. -lstubs -Wl,-rpath,\"$PWD\" -o solver.so");
    g_autoptr(Output) job =
        hang_job_run("", "mpirun.openmpi -n 2 " DEBIAN_PYTHON " -uc '"
                         "import ctypes; solver = ctypes.CDLL(\"./solver.so\"); a = solver.solve();"
                         "from mpi4py.MPI import COMM_WORLD as world;"
                         "print(f\"{a} {solver.solve()} {world.Dup().allreduce(1)}\");"
                         "world.recv(source=1 - world.rank)'");
    assert_contains(job->out, "77 77 2");
    assert_hang(job, "proven deadlock", "for each other");
}

static void test_patient(const char *mpi, const void *data)
{
    const Program *program = data;
    hang_job_build(mpi, "mpi_patient");
    g_autoptr(Output) job = hang_job_run("--hang-after 2s", "mpirun.%s -n 2 ./mpi_patient.%s %s",
                                         mpi, mpi, program->name);
    assert_finished(job);
    assert_lacks(job->err, "(proven)");
    // A loaded machine may not get to the report before the job goes on.
    if (*job->err) {
        g_assert_true(g_regex_match_simple(program->expected, job->err, G_REGEX_DOTALL, 0));
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(unusual); i++) {
        hang_test_add(unusual[i].name, unusual[i].quick, test_unusual, &unusual[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(patient); i++) {
        hang_test_add(patient[i].name, patient[i].quick, test_patient, &patient[i]);
    }
    g_test_add_func("/weak-references", test_weak_references);
    g_test_add_func("/stubs-beside-mpi", test_stubs_beside_mpi);
    if (g_test_slow()) {
        g_test_add_func("/valgrind", test_valgrind);
    }
    return suite_run();
}
