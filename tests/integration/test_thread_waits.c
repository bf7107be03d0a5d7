/* The verdict follows a rank's waits through locks, joins, children and barriers. */
#include "support/hang_job.h"
#include "support/python.h"
#include "support/survey.h"

#include <string.h>

#define C_FILE "thread_waits.c"
#define PYTHON_FILE "python_waits.py"
#define FLAGS " -D_GNU_SOURCE -g -fopenmp \"$FIXTURES/" C_FILE "\" "

// Gives "cycle: join mutex mutex".
#define CHAIN_OF_WAITS                                                                             \
    "[.chains[]? | (.fault // \"open\") + \": \" + (.links | map(.waits // \"-\") | join(\" \"))]" \
    " | join(\", \")"

typedef struct {
    const char *name, *chain;
    const char *mark, *summary; // Of the verdict; NULL if the chain shows no fault.
} Case;

static const Case c_cases[] = {
    {"lock-order", "cycle: join mutex mutex", "lock-order",
     "^In rank 0, the main thread waits for the thread in forwards to end .*; thread \"back\" "
     "waits for a mutex that the thread in forwards holds"},
    {"aside", "cycle: mutex mutex", "lock-order", "a mutex that thread \"back\" holds"},
    {"twice", "cycle: mutex", "twice", "a mutex that it itself holds"},
    {"orphan", "orphan: mutex", "orphan", "which no thread is left to release"},
    {"fork", "fork: child mutex", "fork", "was locked when the process forked"},
    {"sleeper", "open: mutex -"},
    {"reader", "open: rwlock -"},
    {"worker-passes", "barrier: barrier", "barrier", "part of the team has passed by"},
    {"master-passes", "barrier: region barrier", "barrier", "part of the team has passed by"},
    {"late", "open: barrier -"},
    {"nested", "open: region -"},
};

static const Case python_cases[] = {
    {"lock-order", "cycle: join python-lock python-lock", "lock-order",
     "thread \"forth\" waits for a Python lock that thread \"back\" holds"},
    {"recursive", "open: python-lock -"},
    {"gil", "cycle: mutex gil", "gil", "waits for the GIL, which the main thread holds"},
    {"fork", "fork: child python-lock", "fork", "was locked when the process forked"},
    {"fork-behind-queue", "fork: worker python-lock", "fork",
     "its child process waits for a Python lock"},
    {"child", "open: child -"},
};

static void assert_case(const Case *self, const char *file)
{
    assert_jq("report.json", CHAIN_OF_WAITS, self->chain);
    if (!self->mark) {
        assert_jq("report.json", ".verdict", "null");
        return;
    }
    shell_ok("mkdir -p out && cp report.json out");
    assert_culprit("0", file, self->mark);
    assert_failure("running deadlock", self->summary);
}

static void test_c(gconstpointer data)
{
    const Case *self = data;
    shell_ok("[ -e waits ] || gcc" FLAGS "-o waits");
    g_autoptr(Job) job = survey_start(1, "exec ./waits %s", self->name);
    survey_until(job, "", CHAIN_OF_WAITS, self->chain);
    assert_case(self, C_FILE);
}

static void test_other_builds(gconstpointer compiler)
{
    shell_ok("%s" FLAGS "-o other", (const char *)compiler);
    for (size_t i = 0; i < G_N_ELEMENTS(c_cases); i++) {
        g_autoptr(Job) job = survey_start(1, "exec ./other %s", c_cases[i].name);
        survey_until(job, "", CHAIN_OF_WAITS, c_cases[i].chain);
    }
}

static void test_python(const char *python, const void *data)
{
    const Case *self = data;
    bool needs_gil = g_str_equal(self->name, "gil") && strstr(python, "t/bin/");
    g_autoptr(Job) job = survey_start(1, "exec %s %s \"$FIXTURES/" PYTHON_FILE "\" %s", python,
                                      needs_gil ? "-X gil=1" : "", self->name);
    survey_until(job, "", CHAIN_OF_WAITS, self->chain);
    assert_case(self, PYTHON_FILE);
    if (g_str_equal(self->name, "gil")) {
        g_autofree char *text = shell_output("\"$RANKLE\" show report.json");
        assert_contains(text,
                        "(holds the GIL, and waits for a mutex that thread \"keeper\" holds)");
    }
}

static void test_no_fault(gconstpointer command)
{
    shell_ok("[ -e waits ] || gcc" FLAGS "-o waits");
    g_autoptr(Job) job = survey_start(1, "exec %s", (const char *)command);
    survey_until(job, "--samples 3 --interval 50ms", ".sampling.stuck", "0");
    assert_jq("report.json", "[.verdict, .chains[]?.fault // empty]", "[null]");
}

static void test_core(void)
{
    shell_ok("[ -e waits ] || gcc" FLAGS "-o waits");
    g_autoptr(Job) job = survey_start(1, "exec ./waits lock-order");
    survey_until(job, "", CHAIN_OF_WAITS, c_cases[0].chain);
    shell_ok("gcore -o core %d && \"$RANKLE\" stacks core.%d --format json -o report.json",
             job->pid, job->pid);
    assert_jq("report.json", CHAIN_OF_WAITS, c_cases[0].chain);
}

static void test_in_namespace(void)
{
    shell_ok("[ -e waits ] || gcc" FLAGS "-o waits");
    g_autoptr(Job) job = survey_start(1, "exec unshare -Urpf --mount-proc ./waits lock-order");
    survey_until(job, "--program waits", CHAIN_OF_WAITS, c_cases[0].chain);
}

static void test_behind_mpi(const char *mpi, const void *name)
{
    const char *verdict = g_str_equal(name, "lock-order") ? "proven deadlock" : "likely stall";
    shell_ok("mpicc.%s -DWITH_MPI" FLAGS "-o mpi_waits", mpi);
    g_autoptr(Output) job = hang_job_run(hang_job_options(verdict), "mpirun.%s -n 3 ./mpi_waits %s",
                                         mpi, (const char *)name);
    assert_hang(job, verdict,
                "ranks 0,2 wait in MPI_Barrier for rank 1.* In rank 1, the main thread waits for");
    assert_culprit("1", C_FILE, name);
}

static void test_serial_run(void)
{
    g_autoptr(Output) job = hang_job_run("--hang-after 1s --on-hang kill",
                                         DEBIAN_PYTHON " \"$FIXTURES/" PYTHON_FILE "\" recursive");
    assert_hang(job, "likely stall", "a Python lock that thread \"keeper\" holds");
    assert_culprit("0", PYTHON_FILE, "recursive");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(c_cases); i++) {
        g_autofree char *path = g_strconcat("/c/", c_cases[i].name, NULL);
        g_test_add_data_func(path, &c_cases[i], test_c);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(python_cases); i++) {
        g_autofree char *name = g_strconcat("python/", python_cases[i].name, NULL);
        python_test_add(name, test_python, &python_cases[i]);
    }
    g_test_add_data_func("/build/optimised", "gcc -O2 -fno-plt", test_other_builds);
    g_test_add_data_func("/build/clang", "clang", test_other_builds);
    g_test_add_data_func("/no-fault/timed", "./waits patient", test_no_fault);
    g_test_add_data_func("/no-fault/critical", "./waits critical", test_no_fault);
    g_test_add_data_func("/no-fault/python-timed",
                         DEBIAN_PYTHON " $FIXTURES/" PYTHON_FILE " patient", test_no_fault);
    g_test_add_data_func("/no-fault/event", DEBIAN_PYTHON " $FIXTURES/" PYTHON_FILE " event",
                         test_no_fault);
    g_test_add_func("/core", test_core);
    g_test_add_func("/in-namespace", test_in_namespace);
    hang_test_add("behind-mpi/cycle", QUICK_OPENMPI, test_behind_mpi, "lock-order");
    hang_test_add("behind-mpi/sleeper", QUICK_NEITHER, test_behind_mpi, "sleeper");
    g_test_add_func("/serial-run", test_serial_run);
    return suite_run();
}
