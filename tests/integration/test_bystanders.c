/* A thread, timer or callback beside the waiting ranks spoils a proof, unless it cannot act. */
#include "support/hang_job.h"
#include "support/python.h"

#define SOURCE "-D_GNU_SOURCE -O2 -g -fopenmp \"$FIXTURES/mpi_bystanders.c\""
#define OTHER_THREAD "rank 0 has another thread that may still act"

typedef struct {
    const char *name;
    Quick quick;
    const char *doubt;
} Scenario;

static const Scenario correct[] = {
    {"timed-wait", QUICK_NEITHER, OTHER_THREAD},
    {"woken-by-child", QUICK_OPENMPI, OTHER_THREAD},
    {"async-read", QUICK_NEITHER, OTHER_THREAD},
    {"task-to-come", QUICK_OPENMPI, OTHER_THREAD},
    {"woken-by-sigterm", QUICK_NEITHER, OTHER_THREAD},
    {"woken-by-handler", QUICK_NEITHER, "rank 0 has a handler for SIGALRM"},
    {"profiling-timer", QUICK_NEITHER, "rank 0 has a handler for SIGPROF"},
    {"usr1-from-child", QUICK_MPICH, "rank 0 has a handler for SIGUSR1"},
    {"term-from-child", QUICK_NEITHER, "rank 0 has a handler for SIGTERM"},
    {"interrupt-from-timer", QUICK_NEITHER, "rank 0 has a handler for SIGINT"},
    {"timer-thread", QUICK_NEITHER, "rank 0 has a timer that may still start a thread"},
    {"generalised-request", QUICK_NEITHER, "MPI_Wait, where Rankle cannot tell whom"},
};

static const Scenario deadlocked[] = {
    {"exchange", QUICK_NEITHER},
    {"idle-pool", QUICK_MPICH},
    {"joined", QUICK_NEITHER},
    {"after-region", QUICK_NEITHER},
    {"after-region-undeclared", QUICK_NEITHER},
    {"in-region", QUICK_OPENMPI},
    {"in-region-funneled", QUICK_NEITHER},
    {"logger-funneled", QUICK_NEITHER},
    {"checkpoint-handler", QUICK_NEITHER},
    {"handlers-for-the-end", QUICK_NEITHER},
};

static void build(const char *mpi)
{
    shell_ok("m=%s; [ -e bystanders.$m ] || mpicc.$m " SOURCE " -o bystanders.$m", mpi);
}

static void check_spared(const char *mpi, const char *program, const char *doubt)
{
    g_autoptr(Output) job = hang_job_run(KILL_WHEN_QUIET, "mpirun.%s -n 2 %s", mpi, program);
    assert_hang(job, "likely stall", doubt);
}

static void check_proven(const char *mpi, const char *program, const char *file)
{
    g_autoptr(Output) job = hang_job_run("", "mpirun.%s -n 2 %s", mpi, program);
    assert_hang(job, "proven deadlock", "wait in MPI_Recv for each other");
    assert_culprit("0-1", file, "exchange");
}

static void check_scenario(const char *mpi, const char *settings, const Scenario *scenario)
{
    build(mpi);
    g_autofree char *program =
        g_strdup_printf("env %s ./bystanders.%s %s", settings, mpi, scenario->name);
    if (scenario->doubt) {
        check_spared(mpi, program, scenario->doubt);
    } else {
        check_proven(mpi, program, "mpi_bystanders.c");
    }
}

static void test_scenario(const char *mpi, const void *scenario)
{
    check_scenario(mpi, "", scenario);
}

static void test_spinning_workers(const char *mpi, G_GNUC_UNUSED const void *data)
{
    check_scenario(mpi, "GOMP_SPINCOUNT=infinite", &(Scenario){"after-region"});
}

static void test_llvm_openmp(const char *mpi, const void *scenario)
{
    shell_ok("OMPI_CC=clang MPICH_CC=clang mpicc.%s " SOURCE " -gdwarf-4 -o bystanders.%s", mpi,
             mpi);
    check_scenario(mpi, "", scenario);
    shell_ok("rm bystanders.%s", mpi);
}

static void test_async_progress(void)
{
    check_scenario("mpich", "MPIR_CVAR_ASYNC_PROGRESS=1", &(Scenario){"exchange"});
}

static void test_polled_request(void)
{
    check_scenario("mpich", "", &(Scenario){"polled-request", .doubt = "MPI_Waitall"});
}

static void test_progress_hook(void)
{
    shell_ok("abi=" TOOLS "/mpi-abi; cc " SOURCE " -I$abi/include -L$abi/lib -Wl,-rpath,$abi/lib "
             "-lmpi -o hooked");
    g_autoptr(Output) job =
        hang_job_run(KILL_WHEN_QUIET, TOOLS "/mpi-abi/bin/mpiexec -n 2 ./hooked progress-hook");
    assert_hang(job, "likely stall", "rank 0 has a progress callback");
}

// Debian's MPICH cannot spawn, and Open MPI 4.1 does so only over TCP.
static void test_spawned(void)
{
    build("openmpi");
    g_autoptr(Output) job =
        hang_job_run("", "env DELAY=5 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo "
                         "mpirun.openmpi -n 2 ./bystanders.openmpi spawned");
    assert_finished(job);
}

static void test_misleading_names(const char *mpi, G_GNUC_UNUSED const void *data)
{
    static const char *const names[] = {"libmpi_helpers.so", "libopenblas_io.so", "libgomp-mine.so",
                                        "libtbb_tasks.so"};
    for (size_t i = 0; i < (g_test_slow() ? G_N_ELEMENTS(names) : 1); i++) {
        shell_ok("mpicc.%s -shared -fPIC " SOURCE " -o %s && mpicc.%s ./%s -o hollow", mpi,
                 names[i], mpi, names[i]);
        check_spared(mpi, "./hollow sleeper", "may yet resolve");
    }
}

static void test_tools_thread(const char *mpi, const void *library)
{
    build(mpi);
    shell_ok("mpicc.%s -shared -fPIC -s \"$FIXTURES/progress_tool.c\" -o %s", mpi,
             (const char *)library);
    g_autofree char *program =
        g_strdup_printf("sh -c 'LD_PRELOAD=$LD_PRELOAD:./%s exec ./bystanders.%s exchange'",
                        (const char *)library, mpi);
    check_spared(mpi, program, OTHER_THREAD);
}

static void test_system_headers(const char *mpi, G_GNUC_UNUSED const void *data)
{
    shell_ok("mpicxx.%s -O2 -g -pthread \"$FIXTURES/mpi_async.cpp\" -o async", mpi);
    check_spared(mpi, "./async", OTHER_THREAD);
}

// Debian's mpi4py is built for Open MPI. The imports may outlast a short --hang-after, and are no
// standstill, since they read files.
static void test_python(gconstpointer data)
{
    const Scenario *scenario = data;
    g_autofree char *program = g_strdup_printf(
        "env OPENBLAS_NUM_THREADS=2 /usr/bin/python3 \"$FIXTURES/mpi_bystanders.py\" %s",
        scenario->name);
    if (scenario->doubt) {
        check_spared("openmpi", program, scenario->doubt);
    } else {
        check_proven("openmpi", program, "mpi_bystanders.py");
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(correct); i++) {
        hang_test_add(correct[i].name, correct[i].quick, test_scenario, &correct[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(deadlocked); i++) {
        hang_test_add(deadlocked[i].name, deadlocked[i].quick, test_scenario, &deadlocked[i]);
    }
    hang_test_add("spinning-workers", QUICK_NEITHER, test_spinning_workers, NULL);
    hang_test_add("llvm/task-to-come", QUICK_NEITHER, test_llvm_openmp,
                  &(Scenario){"task-to-come", .doubt = OTHER_THREAD});
    hang_test_add("llvm/in-region", QUICK_NEITHER, test_llvm_openmp, &(Scenario){"in-region"});
    hang_test_add("misleading-names", QUICK_NEITHER, test_misleading_names, NULL);
    hang_test_add("tools-thread", QUICK_NEITHER, test_tools_thread, "libtool.so");
    hang_test_add("drivers-thread", QUICK_NEITHER, test_tools_thread, "libcuda.so.1");
    hang_test_add("system-headers", QUICK_NEITHER, test_system_headers, NULL);
    g_test_add_data_func("/python/idle", &(Scenario){"idle"}, test_python);
    if (g_test_slow()) {
        static const Scenario scripts[] = {
            {"joined"},
            {"timer", .doubt = OTHER_THREAD},
            {"alarm", .doubt = "rank 0 has a handler for SIGALRM"},
        };
        g_test_add_data_func("/python/joined", &scripts[0], test_python);
        g_test_add_data_func("/python/timer", &scripts[1], test_python);
        g_test_add_data_func("/python/alarm", &scripts[2], test_python);
        g_test_add_func("/spawned", test_spawned);
        g_test_add_func("/async-progress", test_async_progress);
        g_test_add_func("/polled-request", test_polled_request);
        g_test_add_func("/progress-hook", test_progress_hook);
    }
    return suite_run();
}
