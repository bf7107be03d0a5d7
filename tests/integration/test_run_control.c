/* `rankle stacks` and `rankle release` on a job that `rankle run` holds. */
#include "support/hang_job.h"

#include "node/target/proc.h"

static void test_stacks_has_the_proof(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_hangs");
    g_autoptr(Job) job =
        hang_job_start("--on-hang report", "mpirun.%s -n 3 ./mpi_hangs.%s wrong-tag", mpi, mpi);
    job_await_output(job, "the job goes on", 1);
    shell_ok("\"$RANKLE\" stacks %d --samples 2 --interval 50ms --format json -o look.json",
             job->pid);
    assert_jq("look.json", "[.outcome, .verdict.certainty, .size, [.pending[].tag], .unreached]",
              "[\"hang\",\"proven\",3,[5,6],[]]");
    g_autoptr(Output) refused = shell("\"$RANKLE\" stacks %d --ranks 7", job->pid);
    assert_contains(refused->err, "last rank is 2");
    g_autofree char *output = job_output(job);
    g_auto(GStrv) parts = g_strsplit(output, "Deadlock (proven)", -1);
    g_assert_cmpuint(g_strv_length(parts), ==, 2);
}

static void test_release(void)
{
    shell_ok("cc -w -g -pthread \"$FIXTURES/ordinary.c\" -o ordinary");
    g_autoptr(Job) job = hang_job_start("", "./ordinary echo");
    pid_t program = hang_job_await_ready(job);
    shell_ok("\"$RANKLE\" stacks %d --format json -o look.json", job->pid);
    assert_jq("look.json", "[.size, .stacks[].program]", "[1,\"ordinary\"]");

    shell_ok("\"$RANKLE\" release %d", job->pid);
    g_assert_cmpint(rk_proc_status_number(program, "TracerPid"), ==, 0);
    g_autofree char *gdb = shell_output("gdb -nx -batch -p %d -ex bt", program);
    assert_contains(gdb, "echo_lines");
    g_autoptr(Output) again = shell("\"$RANKLE\" release %d", program);
    g_assert_cmpint(again->status, ==, 2);
    assert_contains(again->err, "released already");
    assert_job_unharmed(job);
    g_assert_cmpint(job_finish(job), ==, 0);
}

static void test_release_while_held(void)
{
    hang_job_build("openmpi", "mpi_hangs");
    g_autoptr(Job) job = hang_job_start("--on-hang debug --hold 5s",
                                        "mpirun.openmpi -n 3 ./mpi_hangs.openmpi cycle");
    job_await_output(job, "join it with: ", 1);
    shell_ok("\"$RANKLE\" release %d && sleep 7", job->pid); // Past the end of the hold.
    g_autofree char *output = job_output(job);
    assert_lacks(output, "no debugger has joined");
    assert_job_unharmed(job);
}

// The run is stopped, so that the whole visit falls between two of its rounds.
static void test_brief_visit(void)
{
    shell_ok("cc -w -g -pthread \"$FIXTURES/ordinary.c\" -o ordinary");
    g_autoptr(Job) job = hang_job_start("--on-crash debug", "./ordinary mend-then-exit");
    job_await_output(job, "join it with: ", 1);
    g_autofree char *look = shell_output("\"$RANKLE\" stacks --samples 2 %d; true", job->pid);
    assert_contains(look, "closer together");
    shell_ok("kill -STOP %d && \"$RANKLE\" debug --batch -ex status %d && kill -CONT %d", job->pid,
             job->pid, job->pid);
    g_assert_cmpint(job_finish(job), ==, 5);
}

static void test_threads_crash_together(void)
{
    shell_ok("cc -g -fopenmp \"$FIXTURES/crash_together.c\" -o together");
    g_autoptr(Job) job = hang_job_start("--on-crash debug", "./together");
    job_await_output(job, "join it with: ", 1);
    g_autofree char *status = shell_output("\"$RANKLE\" debug --batch -ex status %d", job->pid);
    assert_matches(status, "Died of SIGSEGV.*crash_together.c:12");
    g_assert_cmpint(job_finish(job), ==, 128 + SIGSEGV);
}

static void test_without_target(void)
{
    hang_job_build("mpich", "mpi_failures");
    g_autofree char *output = shell_output(
        "unshare -Urpf --mount-proc --kill-child bash -c '\"$RANKLE\" run mpirun.mpich -n 2 "
        "./mpi_failures.mpich hold >log 2>&1 & until grep -qs ready log; do sleep 0.05; done; "
        "until \"$RANKLE\" stacks | grep \"for rank 1\"; do sleep 0.2; done; "
        "\"$RANKLE\" release && until grep released log; do sleep 0.05; done'");
    assert_matches(output, "waits in MPI_Recv for rank 1 \\(tag 0");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    hang_test_add("stacks-has-the-proof", QUICK_OPENMPI, test_stacks_has_the_proof, NULL);
    g_test_add_func("/threads-crash-together", test_threads_crash_together);
    g_test_add_func("/release", test_release);
    g_test_add_func("/release-while-held", test_release_while_held);
    g_test_add_func("/brief-visit", test_brief_visit);
    g_test_add_func("/without-target", test_without_target);
    return suite_run();
}
