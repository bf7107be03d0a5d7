/* The hangs in tests/cases, met by `rankle stacks` in jobs that were started without Rankle. */
#include "support/survey.h"

#define PLACES                                                                                     \
    "[.verdict.details[]? | \"\\(.ranks) \\(.file // \"\" | sub(\".*/\"; \"\")):\\(.line)\"]"      \
    " | join(\", \")"

// Builds and starts the case as its case.json says, in a folder of its own.
static Job *start_case(const char *name, const char *mpi)
{
    shell_ok("rm -rf case && cp -r $TESTS/cases/%s case && cd case && "
             "MPICC=mpicc.%s bash -c \"$(jq -r .build case.json)\"",
             name, mpi);
    return job_start("cd case && MPIRUN=mpirun.%s && eval \"$(jq -r '.before // \"\"' case.json)\" "
                     "&& eval \"exec $(jq -r .launch case.json)\"",
                     mpi);
}

// For a program that prints nothing before it hangs.
static void await_ranks(const Job *job, const char *program, unsigned count)
{
    shell_ok("until [ \"$(\"$RANKLE\" stacks %d --format json | jq '[.stacks[] | select(.program "
             "== \"%s\" and .thread == \"main\") | .threads] | add')\" = %u ]; do :; done",
             job->pid, program, count);
}

static void assert_verdict_of_case(const Job *job, const char *kind)
{
    survey_save(job, "--samples 3 --interval 20ms");
    g_autofree char *expected = jq("case/case.json", "[.outcome, .culprit_ranks, .culprit_file, "
                                                     ".culprit_line]");
    assert_jq("report.json",
              "def ranks: split(\",\")[] | split(\"-\") | map(tonumber) | range(.[0]; .[-1] + 1);"
              ".outcome as $outcome | .verdict.culprits[] "
              "| [$outcome, [.ranks | ranks], (.file | sub(\".*/\"; \"\")), .line]",
              expected);
    assert_jq("report.json", ".verdict.kind", kind);
    assert_jq("report.json", ".verdict.certainty", "likely");
}

static void test_send_send_eager(gconstpointer mpi)
{
    g_autoptr(Job) job = start_case("send-send-eager", mpi);
    job_await_output(job, "width 4 done", 1);
    survey_until(job, "--samples 2 --interval 200ms",
                 "[.sampling.stuck, (.verdict.culprits[]? | .ranks, .line)]",
                 "[\"0-2\",\"0-2\",8]");
    assert_verdict_of_case(job, "deadlock");
    g_autofree char *text = survey(job, "");
    assert_contains(text, "ranks 0-2 wait in MPI_Send at halo.c:8, and no rank receives.");
    assert_matches(text, "halo.c:8  MPI_Send\\(out, n, MPI_DOUBLE, right, 7, MPI_COMM_WORLD\\);$");
}

static void test_skipped_allreduce(gconstpointer mpi)
{
    g_autoptr(Job) job = start_case("skipped-allreduce", mpi);
    await_ranks(job, "beads", 4);
    survey_until(job, "--samples 2 --interval 200ms", ".sampling.stuck + \" \" + (" PLACES ")",
                 "0-3 2 beads.c:28, 0-1,3 beads.c:8");
    assert_verdict_of_case(job, "deadlock");
    g_autofree char *text = survey(job, "");
    assert_matches(text, "─ main  beads.c:28 +1  \\[2\\]\n.* MPI_Barrier\\(MPI_COMM_WORLD\\);$");
    assert_matches(text, "─ main  beads.c:27 +3  \\[0-1,3\\]\n.* cool\\(v, owned\\);\n"
                         ".*─ cool  beads.c:15\n.*─ total_heat  beads.c:8\n.*─ MPI_Allreduce$");
}

static void test_rebuilt_while_running(gconstpointer mpi)
{
    g_autoptr(Job) job = start_case("rebuilt-while-running", mpi);
    shell_ok("until cmp -s case/relax case/relax.next; do sleep 0.02; done");
    survey_until(job, "", PLACES, "1 relax.c:7, 0,2 relax.c:19");
    assert_verdict_of_case(job, "stall");
    g_autofree char *text = survey(job, "");
    assert_contains(text,
                    "rank 1 is outside MPI at relax.c:7, while ranks 0,2 wait in MPI_Allreduce");
    assert_matches(text, "─ settle  relax.c:7$");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    survey_add_test_per_mpi("/stacks-cases/send-send-eager", test_send_send_eager);
    survey_add_test_per_mpi("/stacks-cases/skipped-allreduce", test_skipped_allreduce);
    survey_add_test_per_mpi("/stacks-cases/rebuilt-while-running", test_rebuilt_while_running);
    return suite_run();
}
