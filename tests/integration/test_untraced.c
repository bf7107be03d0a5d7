/* A rank that is too costly to trace is left partly untraced, and its failure is still reported. */
#include "support/hang_job.h"

#include "node/target/proc.h"

#include <signal.h>

#define FLOOD_SOURCE "-w -g -D_GNU_SOURCE -pthread \"$FIXTURES/flood.c\""
#define MPI_JOB "env FLOOD=%s prlimit --stack=2097152 mpirun.%s -n 3 ./flooded.%s %s"
#define MPI_FILE "mpi_failures.c"
#define OWN_FILE "flooded.c"

typedef struct {
    const char *name, *flood;
    Quick quick;
    const char *kinds, *summary;
    const char *mark; // If it is not the name.
} Failure;

static const Failure mpi_failures[] = {
    {"segv", "timer", QUICK_OPENMPI, "crash signal",
     "SIGSEGV \\(nothing is mapped at address 0x10"},
    {"segv", "ignored", QUICK_NEITHER, "crash signal", "SIGSEGV \\(nothing is mapped at address"},
    {"thread", "threads", QUICK_MPICH, "crash signal", "died of SIGSEGV"},
    {"segv", "fast", QUICK_NEITHER, "crash signal", "SIGSEGV \\(nothing is mapped at address"},
    {"exit", "fast", QUICK_NEITHER, "exit exit", "exited with status 3 without MPI_Finalize"},
    {"divide", "timer", QUICK_NEITHER, "crash signal", "SIGFPE \\(integer division by zero\\)"},
    {"abort", "timer", QUICK_NEITHER, "crash signal", "died of SIGABRT"},
    {"assert", "timer", QUICK_NEITHER, "crash assertion", "failed an assertion"},
    {"overflow", "timer", QUICK_NEITHER, "crash stack-overflow", "the limit is 2.0 MiB"},
    {"mpi-abort", "timer", QUICK_MPICH, "crash mpi-abort", "called MPI_Abort with code 7"},
    {"mpi-error", "timer", QUICK_MPICH, "crash mpi-error", "had a fatal MPI error in MPI_Send"},
    {"mpi-error", "fast", QUICK_NEITHER, "crash mpi-error", "had a fatal MPI error in MPI_Send"},
    {"exit", "timer", QUICK_MPICH, "exit exit", "exited with status 3 without MPI_Finalize"},
    {"exit", "threads", QUICK_NEITHER, "exit exit", "exited with status 3 without MPI_Finalize"},
    {"exit-0", "timer", QUICK_NEITHER, "exit exit", "exited with status 0 without MPI_Finalize"},
    {"handler-aborts", "timer", QUICK_NEITHER, "crash signal", "died of SIGSEGV"},
};

static const Failure serial_failures[] = {
    {"fault", "ignored", 0, "crash signal", "nothing is mapped at address 0x10"},
    {"thread-overflow", "threads", 0, "crash stack-overflow", "stack overflow", "overflow"},
    {"thread-overflow", "timer", 0, "crash stack-overflow", "stack overflow", "overflow"},
    {"handler-overflow", "timer", 0, "crash stack-overflow", "stack overflow", "overflow"},
    {"handler-exits", "timer", 0, "crash signal", "nothing is mapped at address 0x10"},
    {"exit-at-once", "fast", 0, "exit exit", "exited with status 4"},
    {"quick-exit", "fast", 0, "exit exit", "exited with status 5"},
    {"mended", "timer", 0, "crash signal", "nothing is mapped at address 0x10"},
};

static void build_mpi(const char *mpi)
{
    shell_ok("[ -e flooded.%s ] || mpicc.%s " FLOOD_SOURCE " \"$FIXTURES/" MPI_FILE
             "\" -Wl,--wrap=usleep -o flooded.%s",
             mpi, mpi, mpi);
}

static void build_serial(const char *name, const char *flags)
{
    shell_ok("[ -e %s ] || cc %s " FLOOD_SOURCE " \"$FIXTURES/" OWN_FILE "\" -o %s", name, flags,
             name);
}

static void test_mpi_failure(const char *mpi, const void *data)
{
    const Failure *failure = data;
    build_mpi(mpi);
    g_autoptr(Output) job = hang_job_run("", MPI_JOB, failure->flood, mpi, mpi, failure->name);
    g_assert_cmpint(job->status, !=, 0);
    assert_failure(failure->kinds, failure->summary);
    assert_culprit("1", MPI_FILE, failure->name);
    assert_jq("out/report.json", ".verdict.details[1] | .ranks + \" \" + .text",
              "0,2 wait in MPI_Recv, called by single_out");
}

static void test_serial_failure(gconstpointer data)
{
    const Failure *failure = data;
    build_serial("flooded", "");
    g_autoptr(Output) alone =
        shell("FLOOD=%s prlimit --stack=2097152 ./flooded %s; exit", failure->flood, failure->name);
    g_autoptr(Output) job = hang_job_run("", "env FLOOD=%s prlimit --stack=2097152 ./flooded %s",
                                         failure->flood, failure->name);
    g_assert_cmpint(job->status, ==, alone->status);
    assert_failure(failure->kinds, failure->summary);
    assert_culprit("0", OWN_FILE, failure->mark ? failure->mark : failure->name);
    assert_jq("out/report.json",
              "[.stacks[].frames[].module | select(. == \"librankle-preload.so\")]", "[]");
}

static void test_fortran(void)
{
    shell_ok("cc -c " FLOOD_SOURCE
             " && gfortran -g -pthread \"$FIXTURES/flooded.f90\" flood.o -o f");
    g_autoptr(Output) job = hang_job_run("", "./f");
    assert_contains(job->err, "Program received signal SIGSEGV");
    assert_failure("crash signal", "nothing is mapped at address 0x10");
    assert_culprit("0", "flooded.f90", "fortran");
}

static void test_sanitizer(void)
{
    build_serial("sanitized", "-fsanitize=address");
    g_autoptr(Output) job = hang_job_run("", "./sanitized fault");
    assert_contains(job->err, "AddressSanitizer: SEGV");
    assert_failure("crash signal", "nothing is mapped at address 0x10");
    assert_culprit("0", OWN_FILE, "fault");
}

static void test_killed(const char *mpi, const void *data)
{
    int number = GPOINTER_TO_INT(data);
    build_mpi(mpi);
    g_autoptr(Job) job = hang_job_start("", MPI_JOB, "timer", mpi, mpi, "hold");
    shell_ok("env kill -%d %d; true", number, hang_job_await_ready(job));
    g_assert_cmpint(job_finish(job), !=, 0);
    assert_failure("killed killed", number == SIGKILL ? "^Rank 1 was killed by SIGKILL"
                                                      : "^Rank 1 was killed by SIGUSR2 from ");
}

// srun answers Open MPI's request to end the job with SIGKILL. Here the rank waits for the test's.
static void test_killed_in_fatal_error(void)
{
    build_mpi("openmpi");
    g_autoptr(Job) job =
        hang_job_start("", "env OMPI_MCA_opal_abort_delay=-1 " MPI_JOB " >log 2>&1", "timer",
                       "openmpi", "openmpi", "mpi-error");
    shell_ok(
        "until pid=$(grep -Pos '(?<=:)[0-9]+(?=\\] Looping forever)' log); do sleep 0.01; done; "
        "kill -KILL $((10#$pid))");
    g_assert_cmpint(job_finish(job), !=, 0);
    assert_failure("crash mpi-error", "had a fatal MPI error in MPI_Send");
    assert_culprit("1", MPI_FILE, "mpi-error");
}

// The kernel shows the fallback handlers as the rank's own, which could yet send a message.
static void test_deadlock(const char *mpi, G_GNUC_UNUSED const void *data)
{
    g_assert_true(g_file_set_contents(
        "init.c",
        "void flood(void); int __real_MPI_Init_thread(int *, char ***, int, int *);\n"
        "int __wrap_MPI_Init_thread(int *argc, char ***argv, int wanted, int *level)\n"
        "{ flood(); return __real_MPI_Init_thread(argc, argv, wanted, level); }\n",
        -1, NULL));
    shell_ok("mpicc.%s " FLOOD_SOURCE " init.c \"$FIXTURES/mpi_hangs.c\" "
             "-Wl,--wrap=MPI_Init_thread -o hangs",
             mpi);
    g_autoptr(Output) job = hang_job_run("", "env FLOOD=threads mpirun.%s -n 3 ./hangs cycle", mpi);
    assert_hang(job, "proven deadlock", "MPI_Recv");
}

static void test_signals_blocked_for_a_while(void)
{
    build_serial("flooded", "");
    g_autoptr(Output) job = hang_job_run("", "env FLOOD=threads ./flooded blocked-for-a-while");
    g_assert_cmpint(job->status, ==, 128 + SIGSEGV);
    assert_failure("crash signal", "nothing is mapped at address 0x10");
    assert_culprit("0", OWN_FILE, "blocked-for-a-while");
}

// The thread faults before it can be traced, and no handler can run. Only the line is lost.
static void test_signals_blocked(void)
{
    build_serial("flooded", "");
    g_autoptr(Output) job = hang_job_run("", "env FLOOD=threads ./flooded blocked");
    g_assert_cmpint(job->status, ==, 128 + SIGSEGV);
    assert_failure("crash signal", "died of SIGSEGV");
    assert_contains(job->err, "too often");
    assert_jq("out/report.json", "[.verdict.culprits[].line // empty]", "[]");
}

static void test_static(void)
{
    build_serial("static", "-static");
    g_autoptr(Output) threads =
        hang_job_run("", "env FLOOD=threads \"$RANKLE\" wrap ./static fault");
    assert_culprit("0", OWN_FILE, "fault");
    g_autoptr(Output) timer = hang_job_run("", "./static fault");
    g_assert_cmpint(timer->status, ==, 128 + SIGSEGV);
    assert_failure("crash signal", "died of SIGSEGV");
}

static void test_notices_nothing(gconstpointer flood)
{
    build_serial("optimised", "-O2");
    for (const char **name = (const char *[]){"handlers", "compute", NULL}; *name; name++) {
        g_autofree char *alone = shell_output("FLOOD=%s ./optimised %s", (char *)flood, *name);
        g_autoptr(Output) job =
            hang_job_run("", "env FLOOD=%s ./optimised %s", (char *)flood, *name);
        g_assert_cmpstr(job->out, ==, alone);
        assert_finished(job);
    }
}

static Job *start_reader(const char *options, pid_t *pid)
{
    build_serial("flooded", "");
    Job *job = hang_job_start(options, "./flooded fault");
    *pid = hang_job_await_ready(job);
    return job;
}

static void test_looks(void)
{
    pid_t pid;
    g_autoptr(Job) job = start_reader("--cores 1", &pid);
    g_autofree char *stacks = shell_output("\"$RANKLE\" stacks --format folded %d", pid);
    g_autoptr(Output) refused =
        shell("DEBUGINFOD_URLS=file:///none \"$RANKLE\" stacks --debuginfod %d", pid);
    assert_contains(refused->err, "`rankle run` holds this job");
    assert_contains(stacks, "main;fault");
    g_assert_cmpint(job_finish(job), ==, 128 + SIGSEGV);
    assert_culprit("0", OWN_FILE, "fault");
    g_autofree char *core = shell_output("gdb -nx -batch -ex bt ./flooded out/core.rank0 2>&1");
    assert_matches(core, "#0 .* fault \\(\\) at");
}

static void test_debug(void)
{
    build_serial("flooded", "");
    g_autoptr(Job) job = hang_job_start("", "env FLOOD=threads ./flooded fault");
    pid_t pid = hang_job_await_ready(job);
    g_autofree char *session = shell_output("\"$RANKLE\" debug --batch -ex where %d", job->pid);
    assert_contains(session, "fault");
    await(rk_proc_status_number(pid, "TracerPid") > 0);
    g_assert_cmpint(job_finish(job), ==, 128 + SIGSEGV);
    assert_culprit("0", OWN_FILE, "fault");
}

// The handlers stay when the agent goes, and then only do what the kernel would have done.
static void test_release(void)
{
    pid_t pid;
    g_autoptr(Job) job = start_reader("", &pid);
    shell_ok("\"$RANKLE\" release %d", job->pid);
    g_assert_cmpint(rk_proc_status_number(pid, "TracerPid"), ==, 0);
    g_assert_cmpint(job_finish(job), ==, 128 + SIGSEGV);
    g_autofree char *output = job_output(job);
    assert_lacks(output, "died of");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
#ifdef __x86_64__
    for (const Failure *each = mpi_failures; each < mpi_failures + G_N_ELEMENTS(mpi_failures);
         each++) {
        g_autofree char *name = g_strjoin("/", "untraced", each->flood, each->name, NULL);
        hang_test_add(name, each->quick, test_mpi_failure, each);
    }
    for (const Failure *each = serial_failures;
         each < serial_failures + G_N_ELEMENTS(serial_failures); each++) {
        g_autofree char *path = g_strjoin("/", "/untraced/serial", each->flood, each->name, NULL);
        g_test_add_data_func(path, each, test_serial_failure);
    }
    hang_test_add("untraced/sigkill", QUICK_MPICH, test_killed, GINT_TO_POINTER(SIGKILL));
    hang_test_add("untraced/killed", QUICK_NEITHER, test_killed, GINT_TO_POINTER(SIGUSR2));
    hang_test_add("untraced/deadlock", QUICK_NEITHER, test_deadlock, NULL);
    g_test_add_func("/untraced/fortran", test_fortran);
    g_test_add_func("/untraced/signals-blocked", test_signals_blocked);
    g_test_add_func("/untraced/signals-blocked-for-a-while", test_signals_blocked_for_a_while);
    g_test_add_func("/untraced/static", test_static);
    g_test_add_data_func("/untraced/notices-nothing/timer", "timer", test_notices_nothing);
    g_test_add_data_func("/untraced/notices-nothing/threads", "threads", test_notices_nothing);
    g_test_add_func("/untraced/looks", test_looks);
    if (g_test_slow()) {
        g_test_add_data_func("/untraced/notices-nothing/ignored", "ignored", test_notices_nothing);
        g_test_add_func("/untraced/sanitizer", test_sanitizer);
        g_test_add_func("/untraced/killed-in-fatal-error", test_killed_in_fatal_error);
        g_test_add_func("/untraced/debug", test_debug);
    }
    g_test_add_func("/untraced/release", test_release);
#endif
    return suite_run();
}
