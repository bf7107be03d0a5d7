/* The verdict from stacks alone, and --samples, on real MPI jobs. */
#include "support/survey.h"

#define SAMPLES "--samples 4 --interval 10ms"

// Starts four ranks of roles.c.
static Job *start_roles(const char *mpi, const char *roles)
{
    shell_ok("m=%s; [ -e roles-$m ] || mpicc.$m -g -O0 -o roles-$m $FIXTURES/roles.c", mpi);
    return survey_start(4, "exec mpirun.%s -n 4 ./roles-%s %s", mpi, mpi, roles);
}

static void test_outside_the_collective(gconstpointer mpi)
{
    g_autoptr(Job) job = start_roles(mpi, "allreduce allreduce sleep allreduce");
    survey_until(job, "", SURVEY_CALLS, "0-1,3 MPI_Allreduce, 2 pause");
    assert_jq("report.json", SURVEY_VERDICT, "stall likely 2");
    assert_jq("report.json", "[.outcome, .verdict.culprits[].function]",
              "[\"running\",\"play_sleep\"]");
    g_autofree char *text = survey(job, "");
    assert_matches(text,
                   "\\AStall \\(likely\\), if the job is stuck: rank 2 is outside MPI at "
                   "roles.c:\\d+, while ranks 0-1,3 wait in MPI_Allreduce at roles.c:\\d+\\.$");
    assert_contains(text, "--samples 5 shows which ranks move");

    g_autofree char *sampled = survey(job, SAMPLES);
    assert_matches(sampled, "\\AStall \\(likely\\): rank 2 ");
    assert_matches(sampled, "^In 4 samples, 10 ms apart, no rank moved\\.$");
    assert_lacks(sampled, "--samples");

    // The others could be waiting for any rank that was left out.
    survey_save(job, "--ranks 0..1");
    assert_jq("report.json", SURVEY_VERDICT, "undecided unknown");
    assert_jq("report.json", "[.size, .hosts[]]", "[4,\"0-1\"]");
}

static void test_in_another_call(gconstpointer mpi)
{
    g_autoptr(Job) job = start_roles(mpi, "barrier recv barrier");
    survey_until(job, "", SURVEY_CALLS, "0,2-3 MPI_Barrier, 1 MPI_Recv");
    assert_jq("report.json", SURVEY_VERDICT, "deadlock likely 1");

    // Spinning inside MPI is no movement.
    survey_save(job, SAMPLES);
    assert_jq("report.json", "[.outcome, .sampling.moving, .sampling.stuck]",
              "[\"hang\",\"\",\"0-3\"]");

    g_autofree char *pid =
        jq("report.json", ".stacks[] | select(.ranks == \"1\" and .thread == \"main\").pid");
    shell_ok("kill -STOP %s; until grep -q 'State:.T' /proc/%s/status; do :; done", pid, pid);
    shell_ok("$RANKLE stacks %d --format json >report.json; kill -CONT %s", job->pid, pid);
    assert_jq("report.json", SURVEY_VERDICT, "stall likely 1");
    assert_jq("report.json", ".verdict.summary | startswith(\"Rank 1 is not running\")", "true");
}

// That the debugger has halted the ranks does not hide what they wait for.
static void test_attached(void)
{
    g_autoptr(Job) job = start_roles("mpich", "recv recv recv recv");
    survey_until(job, "", SURVEY_VERDICT, "deadlock likely 0-3");
    g_autofree char *text = shell_output("$RANKLE debug --batch -ex why %d", job->pid);
    assert_contains(text, "Deadlock (likely)");
}

static void test_finalizing(gconstpointer mpi)
{
    g_autoptr(Job) job = start_roles(mpi, "finalize finalize finalize barrier");
    survey_until(job, "", SURVEY_CALLS, "0-2 MPI_Finalize, 3 MPI_Barrier");
    assert_jq("report.json", SURVEY_VERDICT, "deadlock likely 0-2");
}

static void test_cannot_decide(gconstpointer mpi)
{
    g_autoptr(Job) job = start_roles(mpi, "sleep");
    survey_until(job, "", SURVEY_CALLS, "0-3 pause");
    assert_jq("report.json", SURVEY_VERDICT, "undecided unknown");
    g_autofree char *text = survey(job, "");
    assert_matches(text, "\\AUndecided: .* The stacks cannot decide whether the job hangs");
}

static void test_awaited_rank_moves(gconstpointer mpi)
{
    g_autoptr(Job) job = start_roles(mpi, "wander allreduce");
    survey_until(job, SAMPLES, ".sampling.moving + \" \" + (" SURVEY_CALLS ")",
                 "0 0 usleep, 1-3 MPI_Allreduce");
    assert_jq("report.json", SURVEY_VERDICT, "imbalance likely 0");
    assert_jq("report.json", ".outcome", "running");
    g_autofree char *text = shell_output("$RANKLE show report.json");
    assert_contains(text,
                    "In 4 samples, 10 ms apart, rank 0 moved and ranks 1-3 stayed in one place.");
}

static void test_healthy_job(gconstpointer mpi)
{
    g_autoptr(Job) job = start_roles(mpi, "work");
    survey_until(job, "--samples 10 --interval 10ms", ".sampling.moving", "0-3");
    assert_jq("report.json", SURVEY_VERDICT, "progress likely");
    assert_jq("report.json", ".outcome", "running");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    survey_add_test_per_mpi("/likely/outside-the-collective", test_outside_the_collective);
    survey_add_test_per_mpi("/likely/finalizing", test_finalizing);
    survey_add_test_per_mpi("/likely/cannot-decide", test_cannot_decide);
    survey_add_test_per_mpi("/likely/awaited-rank-moves", test_awaited_rank_moves);
    survey_add_test_per_mpi("/likely/healthy-job", test_healthy_job);
    if (g_test_slow()) {
        survey_add_test_per_mpi("/likely/in-another-call", test_in_another_call);
    }
    g_test_add_func("/attached", test_attached);
    return suite_run();
}
