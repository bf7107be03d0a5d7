/* Each command under Open MPI 5, Intel MPI and MVAPICH, on one host. */
#include "support/check.h"
#include "support/hang_job.h"
#include "support/other_mpis.h"
#include "support/python.h"
#include "support/survey.h"

static void assert_waits_in(const Job *job, const char *calls)
{
    survey_until(job, "", SURVEY_CALLS, calls);
    assert_jq("report.json", ".verdict | .certainty + \" \" + .kind", "likely deadlock");
}

// Rankle would call a job that has no ranks yet an error.
static Job *start(const char *mpi, const char *command)
{
    return survey_start(2, "mpirun.%s -n 2 sh -c 'echo ready; exec %s'", mpi, command);
}

static void test_stacks_and_attach(gconstpointer mpi)
{
    hang_job_build(mpi, "mpi_hangs");
    g_autofree char *command = g_strdup_printf("./mpi_hangs.%s synchronous", (const char *)mpi);
    g_autoptr(Job) job = start(mpi, command);
    assert_waits_in(job, "0-1 MPI_Ssend");
    g_autofree char *text = shell_output("\"$RANKLE\" debug --batch -ex 'p rank' %d", job->pid);
    assert_matches(text, "\\[0-1\\] Stopped in MPI_Ssend, called by synchronous");
    assert_job_unharmed(job);
}

static void test_fortran(gconstpointer mpi)
{
    shell_ok("mpif90.%s -g -O2 \"$FIXTURES/mpi_receives.f90\" -o receives", (const char *)mpi);
    g_autoptr(Job) job = start(mpi, "./receives");
    assert_waits_in(job, "0 MPI_Recv, 1 MPI_Recv");
    g_autofree char *text = survey(job, "");
    assert_contains(text, "MPI_Recv for rank 1 (tag 7, MPI_COMM_WORLD)");
}

// mpi4py is built for MPICH, whose place Intel's library can take.
static void test_intel_mpi4py(void)
{
    shell_ok("printf '%%s\\n' 'from mpi4py import MPI' "
             "'MPI.COMM_WORLD.Recv(bytearray(1), 1 - MPI.COMM_WORLD.rank)' >receives.py");
    g_autoptr(Job) job = start("intel", "env LD_PRELOAD=$I_MPI_ROOT/lib/libmpi.so.12 " TOOLS
                                        "/mpi4py/bin/python receives.py");
    assert_waits_in(job, "0-1 MPI_Recv");
}

// The threads of a rank take turns at a lock inside MPI, which is not to blame.
static void test_deadlock(gconstpointer mpi)
{
    hang_job_build(mpi, "mpi_hangs");
    g_autoptr(Output) job = hang_job_run("", "mpirun.%s -n 3 ./mpi_hangs.%s two-threads",
                                         (const char *)mpi, (const char *)mpi);
    assert_hang(job, "proven deadlock", "rank 0 waits in MPI_Recv for rank [12] \\(tag [17]");
    assert_culprit("0-2", "mpi_hangs.c", "cycle");
    assert_lacks(job->err, "mutex");
}

// Only Intel's mpirun gives 255 for ranks that were ended. After any other, 255 is the script's
// own.
static void test_script_status(gconstpointer mpi)
{
    hang_job_build(mpi, "mpi_hangs");
    g_autoptr(Output) job =
        hang_job_run("", "sh -c 'mpirun.%s -n 2 ./mpi_hangs.%s synchronous || exit 255'",
                     (const char *)mpi, (const char *)mpi);
    bool is_intel = g_str_equal(mpi, "intel");
    g_assert_cmpint(job->status, ==, is_intel ? 124 : 255);
    assert_jq("out/report*.json", ".launcher == \"Intel MPI\"", is_intel ? "true" : "false");
}

static void test_crash(gconstpointer mpi)
{
    hang_job_build(mpi, "mpi_failures");
    g_autoptr(Output) job = hang_job_run("", "mpirun.%s -n 2 ./mpi_failures.%s segv",
                                         (const char *)mpi, (const char *)mpi);
    g_assert_cmpint(job->status, !=, 0);
    assert_failure("crash signal", "^Rank 1 died of SIGSEGV");
    assert_culprit("1", "mpi_failures.c", "segv");
}

static void test_fatal_error(gconstpointer mpi)
{
    hang_job_build(mpi, "mpi_failures");
    g_autoptr(Output) job = hang_job_run("", "mpirun.%s -n 2 ./mpi_failures.%s mpi-error",
                                         (const char *)mpi, (const char *)mpi);
    g_assert_cmpint(job->status, !=, 0);
    assert_failure("crash mpi-error", "^Rank 1 had a fatal MPI error in MPI_Send.*MPI_ERR_RANK");
    assert_culprit("1", "mpi_failures.c", "mpi-error");
}

static void test_correct_program(gconstpointer mpi)
{
    hang_job_build(mpi, "mpi_correct");
    g_autoptr(Output) job = hang_job_run("", "mpirun.%s -n 3 ./mpi_correct.%s starved-receiver",
                                         (const char *)mpi, (const char *)mpi);
    assert_finished(job);
}

static void test_debug(gconstpointer mpi)
{
    hang_job_build(mpi, "mpi_failures");
    g_autoptr(Output) session =
        shell("\"$RANKLE\" debug --batch -ex 'break segv' -ex continue -ex 'p 10 * rank' "
              "-ex continue -- mpirun.%s -n 2 ./mpi_failures.%s segv",
              (const char *)mpi, (const char *)mpi);
    assert_matches(session->out, "(?s)\\[0-1\\] Breakpoint 1.*\\[1\\] .*10.*\\[1\\] .*SIGSEGV");
}

static void test_check(gconstpointer mpi)
{
    hang_job_build(mpi, "mpi_hangs");
    check_ok(1, "--tool mpi -- mpirun.%s -n 2 ./mpi_hangs.%s synchronous", (const char *)mpi,
             (const char *)mpi);
    assert_jq(CHECKED, "[.findings[] | .kind, .ranks]", "[\"deadlock\",\"0-1\"]");
    shell_ok("mpif90.%s -g -w -DBINDING=90 \"$FIXTURES/mpi_misuse.F90\" -o proper",
             (const char *)mpi);
    check_ok(0, "--tool mpi -- mpirun.%s -n 2 ./proper", (const char *)mpi);
    assert_findings("");
}

static void test_replay(gconstpointer mpi)
{
    shell_ok("rm -rf logs printed.* && mpif90.%s -w -g -ffree-line-length-none -DBINDING=90 "
             "\"$FIXTURES/mpi_replayed.F90\" -o app && "
             "\"$RANKLE\" record --dir logs --ranks 1 -- mpirun.%s -n 2 "
             "sh -c 'exec ./app >printed.$$'",
             (const char *)mpi, (const char *)mpi);
    g_autofree char *recorded = shell_output("grep -ho 'r1 .*' printed.*");
    g_autofree char *replayed = shell_output(
        "TMPDIR=$PWD \"$RANKLE\" replay --batch -ex continue logs | grep -o '\\<r1 .*'");
    assert_contains(recorded, "r1 second 75 ");
    g_assert_cmpstr(replayed, ==, recorded);
}

// Intel's MPI lays out some of the fixture's distributed arrays otherwise than the standard does.
static void test_intel_darray(void)
{
    g_autoptr(Output) job =
        shell("rm -rf logs && mpicc.intel -w -g \"$FIXTURES/mpi_replayed.c\" -o app && "
              "\"$RANKLE\" record --dir logs --ranks 1 -- mpirun.intel -n 2 ./app");
    g_assert_cmpint(job->status, ==, 0);
    assert_contains(job->err, "has data in MPI_Type_create_darray that cannot be recorded");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    if (g_test_slow()) {
        other_mpis_prepare(TOOLS);
        other_mpis_add_test("/stacks-and-attach", test_stacks_and_attach);
        other_mpis_add_test("/fortran", test_fortran);
        g_test_add_func("/mpi4py/intel", test_intel_mpi4py);
        other_mpis_add_test("/deadlock", test_deadlock);
        other_mpis_add_test("/script-status", test_script_status);
        other_mpis_add_test("/crash", test_crash);
        other_mpis_add_test("/fatal-error", test_fatal_error);
        other_mpis_add_test("/correct-program", test_correct_program);
        other_mpis_add_test("/debug", test_debug);
        other_mpis_add_test("/check", test_check);
        other_mpis_add_test("/replay", test_replay);
        g_test_add_func("/replay/intel-darray", test_intel_darray);
    }
    return suite_run();
}
