/* `rankle run` on serial programs, scripts and static programs. */
#include "support/hang_job.h"

#include <signal.h>

#define BUILD_ORDINARY "cc -w -g -pthread \"$FIXTURES/ordinary.c\" "

static void test_serial_fault(void)
{
    g_autoptr(Output) job = hang_job_run("", "./ordinary fault");
    g_assert_cmpint(job->status, ==, 128 + SIGSEGV);
    assert_failure("crash signal", "died of SIGSEGV");
    assert_culprit("0", "ordinary.c", "fault");
}

static void test_mended_fault_is_no_cause(void)
{
    g_autoptr(Output) job = hang_job_run("", "./ordinary mend-then-exit");
    g_assert_cmpint(job->status, ==, 5);
    assert_failure("exit exit", "exited with status 5");
    assert_culprit("0", "ordinary.c", "mend-then-exit");
}

static void test_serial_standstill(void)
{
    g_autoptr(Job) job = hang_job_start("--hang-after 500ms", "./ordinary echo");
    job_await_output(job, "the job goes on", 1);
    assert_failure("hang stall", "read or written anything");
    assert_culprit("0", "ordinary.c", "echo");
    g_assert_cmpint(job_finish(job), ==, 0);
    assert_jq("out/report.json", ".outcome", "finished");
}

static void test_script_gives_up(void)
{
    g_autoptr(Output) job = hang_job_run("", "sh -ec './ordinary mend-then-exit; echo unreached'");
    g_assert_cmpint(job->status, ==, 5);
    assert_culprit("0", "ordinary.c", "mend-then-exit");
}

static void test_script_goes_on(void)
{
    hang_job_build("mpich", "mpi_failures");
    g_autoptr(Output) job = hang_job_run(
        "", "sh -c 'mpirun.mpich -n 3 ./mpi_failures.mpich abort; ./ordinary fault; exit 6'");
    g_assert_cmpint(job->status, ==, 6);
    assert_matches(job->err, "(?s)rank 1 died of SIGABRT.*rank 0 died of SIGSEGV");
    assert_jq("out/report.1.json", "[.size, .failures[0].signal]", "[3,\"SIGABRT\"]");
    assert_jq("out/report.json", "[.size, .failures[0].signal]", "[1,\"SIGSEGV\"]");
}

// Rank 1 fails before MPI_Init, in a script that then gives up.
// MPICH's launcher would wait for ever for a rank that ends before MPI_Init.
static void test_rank_script_gives_up(void)
{
    const char *mpi = "openmpi";
    hang_job_build(mpi, "mpi_failures");
    output_free(hang_job_run("",
                             "mpirun.%s -n 1 ./mpi_failures.%s hold : "
                             "-n 1 sh -c './ordinary mend-then-exit; exit $?'",
                             mpi, mpi));
    assert_culprit("1", "ordinary.c", "mend-then-exit");
}

static void test_static(void)
{
    shell_ok(BUILD_ORDINARY "-static -o static");
    const char *const launches[] = {"./static fault",
                                    "mpirun.mpich -n 1 \"$RANKLE\" wrap ./static fault"};
    for (size_t i = 0; i < G_N_ELEMENTS(launches); i++) {
        g_autoptr(Output) job = hang_job_run("", "%s", launches[i]);
        assert_culprit("0", "ordinary.c", "fault");
        assert_contains(job->err, "library is not loaded");
    }
}

// The kernel would withhold its privileges from a traced process.
static void test_set_uid_in_place(void)
{
    if (!suite_has_root("to make a set-uid program of another user")) {
        return;
    }
    shell_ok(
        "mkdir -p bin && install \"$(command -v grep)\" bin/plain && "
        "install -m 4755 bin/plain bin/own && install -o nobody -m 4755 bin/plain bin/other && "
        "gcc -g -D_GNU_SOURCE \"$FIXTURES/become.c\" -o become");
    const char *const cases[][2] = {{"execlp plain", "0\n"},
                                    {"execlp own", "0\n"},
                                    {"execlp other", "1\n"},
                                    {"execle bin/other", "1\n"},
                                    {"fexecve bin/other", "1\n"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Output) job =
            shell("PATH=\"$PATH:$PWD/bin\" \"$RANKLE\" run -- ./become %s", cases[i][0]);
        g_assert_cmpstr(job->out, ==, cases[i][1]);
    }
    g_autofree char *wrapped = shell_output(
        "\"$RANKLE\" run -- \"$RANKLE\" wrap bin/other -c 'TracerPid:.0' /proc/self/status");
    g_assert_cmpstr(wrapped, ==, "1\n");
    g_autoptr(Output) failed = shell("\"$RANKLE\" run -- ./become failing bin/other");
    assert_contains(failed->err, "fail_and_crash");

    for (size_t i = 0; g_test_slow() && i < 2; i++) {
        g_autofree char *count = shell_output(
            "rm -f count; { echo continue; until test -s count; do sleep 0.1; done; } | "
            "\"$RANKLE\" debug -- sh -c 'exec ./become %s bin/other >count' >session; "
            "cat count",
            i ? "fork" : "execle");
        g_assert_cmpstr(count, ==, "1\n");
    }
}

// Under a launcher's name it is no rank. Importing PyTorch may rename the main thread.
static void test_renamed_launcher(void)
{
    shell_ok("printf '#!/usr/bin/python3\\nimport time\\n"
             "open(\"/proc/self/comm\", \"wb\", 0).write(b\"pt_main_thread\")\\n"
             "time.sleep(600)\\n' >deepspeed && chmod +x deepspeed");
    g_autoptr(Output) job = hang_job_run("--hang-after 500ms --on-hang kill", "./deepspeed");
    assert_hang(job, "likely stall", "deepspeed:4");
    assert_lacks(job->err, "library is not loaded");
}

static void test_without_preload(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_hangs");
    g_autoptr(Output) job = hang_job_run(
        KILL_WHEN_QUIET, "mpirun.%s -n 3 env -u LD_PRELOAD ./mpi_hangs.%s skipped", mpi, mpi);
    assert_hang(job, "likely deadlock", "no deadlock can be proven");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    shell_ok(BUILD_ORDINARY "-o ordinary");
    g_test_add_func("/serial/set-uid-in-place", test_set_uid_in_place);
    g_test_add_func("/serial/fault", test_serial_fault);
    g_test_add_func("/serial/mended-fault-is-no-cause", test_mended_fault_is_no_cause);
    g_test_add_func("/serial/standstill", test_serial_standstill);
    g_test_add_func("/script/gives-up", test_script_gives_up);
    g_test_add_func("/script/goes-on", test_script_goes_on);
    g_test_add_func("/script/in-rank", test_rank_script_gives_up);
    g_test_add_func("/static", test_static);
    g_test_add_func("/renamed-launcher", test_renamed_launcher);
    hang_test_add("without-preload", QUICK_OPENMPI, test_without_preload, NULL);
    return suite_run();
}
