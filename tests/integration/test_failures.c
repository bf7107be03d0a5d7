/* `rankle run` names the rank that failed first, its line and the reason. */
#include "support/hang_job.h"

#include <signal.h>

#define FAILURES "mpirun.%s -n 3 ./mpi_failures.%s "
#define C_FILE "mpi_failures.c"

typedef struct {
    const char *name;
    Quick quick;
    const char *file, *kinds, *summary;
} Failure;

static const Failure failures[] = {
    {"segv", QUICK_BOTH, C_FILE, "crash signal", "SIGSEGV \\(nothing is mapped at address 0x10\\)"},
#ifdef __x86_64__
    {"divide", QUICK_MPICH, C_FILE, "crash signal", "SIGFPE \\(integer division by zero\\)"},
#endif
    {"abort", QUICK_MPICH, C_FILE, "crash signal", "died of SIGABRT"},
    {"assert", QUICK_MPICH, C_FILE, "crash assertion", "failed an assertion"},
    {"overflow", QUICK_MPICH, C_FILE, "crash stack-overflow", "overflow \\(the limit is 2.0 MiB"},
    {"thread", QUICK_MPICH, C_FILE, "crash signal", "died of SIGSEGV"},
    {"mpi-abort", QUICK_BOTH, C_FILE, "crash mpi-abort", "called MPI_Abort with code 7"},
    {"mpi-error", QUICK_BOTH, C_FILE, "crash mpi-error", "had a fatal MPI error in MPI_Send"},
    {"exit", QUICK_MPICH, C_FILE, "exit exit", "exited with status 3 without MPI_Finalize"},
    {"exit-0", QUICK_MPICH, C_FILE, "exit exit", "exited with status 0 without MPI_Finalize"},
    {"handler-aborts", QUICK_MPICH, C_FILE, "crash signal", "died of SIGSEGV"},
    {"exception", QUICK_MPICH, "mpi_throws.cpp", "crash exception", "threw a C\\+\\+ exception"},
    {"stop", QUICK_MPICH, "mpi_stops.f90", "exit exit", "executed STOP and exited with status 0"},
    {"error-stop", QUICK_NEITHER, "mpi_stops.f90", "exit exit", "executed ERROR STOP"},
    {"fortran-abort", QUICK_NEITHER, "mpi_stops.f90", "crash mpi-abort", "MPI_Abort with code 5"},
    {"runtime-error", QUICK_NEITHER, "mpi_stops.f90", "exit exit", "a Fortran runtime error"},
};

static void assert_others_wait(void)
{
    assert_jq("out/report.json", ".verdict.details[1] | .ranks + \" \" + .text",
              "0,2 wait in MPI_Recv, called by single_out");
}

static void test_failure(const char *mpi, const void *data)
{
    const Failure *failure = data;
    const char *compiler = g_str_has_suffix(failure->file, ".c")     ? "mpicc"
                           : g_str_has_suffix(failure->file, ".cpp") ? "mpicxx"
                                                                     : "mpif90";
    g_autofree char *program = g_strjoin(".", failure->file, mpi, NULL);
    shell_ok("[ -e %s ] || %s.%s -w -g -pthread \"$FIXTURES/%s\" -o %s", program, compiler, mpi,
             failure->file, program);
    g_autoptr(Output) job = hang_job_run("", "prlimit --stack=2097152 mpirun.%s -n 3 ./%s %s", mpi,
                                         program, failure->name);
    g_assert_cmpint(job->status, !=, 0);
    assert_failure(failure->kinds, failure->summary);
    assert_culprit("1", failure->file, failure->name);
    assert_matches(job->err, "\\(proven\\): rank 1 ");
    g_assert_true(g_str_has_suffix(job->err, "rankle: the report is in out\n"));
    if (g_str_equal(failure->file, C_FILE)) {
        assert_others_wait();
    }
}

static void test_files(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_failures");
    g_autoptr(Output) job =
        shell("mkdir files && cd files && \"$RANKLE\" run mpirun.%s -n 3 ../mpi_failures.%s segv",
              mpi, mpi);
    g_autofree char *listing = shell_output("cd files/rankle-* && stat -c '%%a %%n' . *");
    g_assert_cmpstr(listing, ==, "700 .\n600 report.html\n600 report.json\n600 stacks.dot\n");
    g_autofree char *failure =
        shell_output("cd files/rankle-* && dot -Tsvg stacks.dot >/dev/null && "
                     "grep -q 'died of SIGSEGV' report.html && "
                     "jq -c '.failures[] | [.rank, .signal, .address]' report.json");
    g_assert_cmpstr(failure, ==, "[1,\"SIGSEGV\",\"0x10\"]\n");
    g_autofree char *shown = shell_output("\"$RANKLE\" show files/rankle-*/report.json");
    assert_contains(job->err, shown);
    shell_ok("rm -r files");
}

static void test_all_fail(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_failures");
    g_autoptr(Output) job = hang_job_run("", FAILURES "all", mpi, mpi);
    assert_failure("crash signal", "^Rank \\d died of SIGSEGV");
    g_autofree char *first = hang_job_query(".failures[] | select(.later | not) | .rank");
    assert_culprit(first, C_FILE, "all");
}

static void test_wrapper_hides_status(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_failures");
    g_autoptr(Output) job = hang_job_run(
        "", "sh -c \"mpirun.%s -n 3 sh -c './mpi_failures.%s segv | cat'; true\"", mpi, mpi);
    g_assert_cmpint(job->status, ==, 0);
    assert_culprit("1", C_FILE, "segv");
}

static void test_sigkill(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_failures");
    g_autoptr(Job) job = hang_job_start("", FAILURES "hold", mpi, mpi);
    kill(hang_job_await_ready(job), SIGKILL);
    g_assert_cmpint(job_finish(job), !=, 0);
    assert_failure("killed killed", "^Rank 1 was killed by SIGKILL.* Rank 1 held the most memory");
    assert_jq("out/report.json", "[.memory[] | [.rank, .resident_bytes > 64 * 1048576]] | sort",
              "[[0,false],[1,true],[2,false]]");
    g_autofree char *output = job_output(job);
    assert_contains(output, "OOM killer was not the cause");
    assert_others_wait();
}

// The kernel's count of OOM kills is replaced by a file of ours.
static void test_oom_kill(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_failures");
    shell_ok("printf 'pgfault 1\\noom_kill 4\\n' >vmstat");
    g_autoptr(Job) job = job_start("unshare -Urm sh -c 'mount --bind vmstat /proc/vmstat && exec "
                                   "\"$RANKLE\" run --dir out " FAILURES "hold'",
                                   mpi, mpi);
    shell_ok("printf 'pgfault 1\\noom_kill 5\\n' 1<>vmstat; kill -KILL %d",
             hang_job_await_ready(job));
    g_assert_cmpint(job_finish(job), !=, 0);
    assert_failure("killed out-of-memory", "^Rank 1 was killed by SIGKILL, likely from the OOM");
}

static void test_sigterm(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_failures");
    g_autoptr(Job) job = hang_job_start("", FAILURES "hold", mpi, mpi);
    hang_job_await_ready(job);
    shell_ok("until \"$RANKLE\" stacks %d --format json | jq .outcome | grep hang; do sleep "
             "0.3; done",
             job->pid);
    kill(job->pid, SIGTERM);
    job_finish(job);
    assert_failure("killed terminated", "^The job got SIGTERM from test_failures .* [Rr]ank 1");
    assert_culprit("1", C_FILE, "hold");
}

// Slurm's shortest limit is a minute, and it looks every 30 seconds.
static void test_time_limit(void)
{
    if (!suite_has_root("for the test cluster")) {
        return;
    }
    hang_job_build("mpich", "mpi_failures");
    shell_ok("rm -rf out && $TESTS/testcluster up cluster 1");
    g_autoptr(Job) job =
        job_start("$TESTS/testcluster run cluster sbatch --wait -t 1 -o slurm.log --wrap "
                  "'\"$RANKLE\" run --dir out mpirun.mpich -launcher fork -n 3 "
                  "./mpi_failures.mpich hold'");
    shell_ok("for _ in {1..100}; do [ -e out/stacks.dot ] || sleep 1; done");
    await(g_file_test("out/stacks.dot", G_FILE_TEST_EXISTS));
    job_finish(job);
    shell_ok("$TESTS/testcluster down cluster");
    // Slurm signals the launcher too, which may pass that on before Slurm has reached a rank.
    assert_failure("killed terminated", "^The job got SIGTERM from (slurmstepd|hydra_pmi_proxy)");
    assert_culprit("1", C_FILE, "hold");
    shell_ok("grep 'TIME LIMIT' slurm.log && grep 'Terminated (likely)' slurm.log");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++) {
        hang_test_add(failures[i].name, failures[i].quick, test_failure, &failures[i]);
    }
    hang_test_add("files", QUICK_MPICH, test_files, NULL);
    hang_test_add("all-fail", QUICK_MPICH, test_all_fail, NULL);
    hang_test_add("wrapper-hides-status", QUICK_MPICH, test_wrapper_hides_status, NULL);
    hang_test_add("sigkill", QUICK_MPICH, test_sigkill, NULL);
    hang_test_add("oom-kill", QUICK_MPICH, test_oom_kill, NULL);
    hang_test_add("sigterm", QUICK_OPENMPI, test_sigterm, NULL);
    if (g_test_slow()) {
        g_test_add_func("/time-limit", test_time_limit);
    }
    return suite_run();
}
