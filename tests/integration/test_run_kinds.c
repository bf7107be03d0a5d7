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
    shell_ok(
        "mkdir -p bin && cp \"$(command -v grep)\" bin/plain && cp bin/plain bin/privileged && "
        "chmod u+s bin/privileged && cat >become.c <<'END'\n"
        "#include <stdlib.h>\n"
        "#include <unistd.h>\n"
        "int main(int argc, char **argv) {\n"
        "  unsetenv(\"LD_PRELOAD\"); // As if the file were another user's.\n"
        "  execlp(argv[1], argv[1], \"-c\", \"TracerPid:.0\", \"/proc/self/status\", (char *)0);\n"
        "  return 9;\n"
        "}\n"
        "END\n"
        "gcc become.c -o become");
    const char *const cases[][2] = {
        {"plain", "0\n"}, {"privileged", "1\n"}, {"bin/privileged", "1\n"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Output) job =
            shell("PATH=\"$PATH:$PWD/bin\" \"$RANKLE\" run -- ./become %s", cases[i][0]);
        g_assert_cmpstr(job->out, ==, cases[i][1]);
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
