/* The causes of hangs and timeouts in real PyTorch jobs. All are in the slow set. */
#include "support/hang_job.h"
#include "support/look.h"
#include "support/python.h"
#include "support/survey.h"

#define FILE_NAME "torch_mistakes.py"
#define SCRIPT "\"$FIXTURES/" FILE_NAME "\""
#define LAUNCH                                                                                     \
    TOOLS "/torch/bin/torchrun --master-addr 127.0.0.1 --master-port %d --nproc-per-node %d "      \
          "%s " SCRIPT " %s"

enum {
    LOOKS = 30,
};

typedef struct {
    const char *mode;
    const char *verdict; // Its certainty, kind and cause.
    const char *mark;    // Where rank 1, the only culprit, stands; or NULL.
    const char *summary;
} Mistake;

static int choose_port(void)
{
    return 20000 + getpid() % 10000;
}

static void assert_verdict(const Mistake *mistake)
{
    g_autofree char *summary = hang_job_query(".verdict.summary");
    assert_matches(summary, mistake->summary);
    g_autofree char *verdict =
        hang_job_query(".verdict | \"\\(.certainty) \\(.kind) \\(.cause.kind)\"");
    g_assert_cmpstr(verdict, ==, mistake->verdict);
    if (mistake->mark) {
        assert_culprit("1", FILE_NAME, mistake->mark);
    }
}

static void test_mistake(gconstpointer data)
{
    const Mistake *mistake = data;
    bool is_proven = g_str_has_prefix(mistake->verdict, "proven");
    g_autoptr(Output) job = hang_job_run(is_proven ? "" : "--hang-after 8s --on-hang kill", LAUNCH,
                                         choose_port(), 2, "", mistake->mode);
    g_assert_cmpint(job->status, !=, 0);
    assert_verdict(mistake);
}

static void test_survivor(gconstpointer mode)
{
    g_autoptr(Output) job = hang_job_run("", LAUNCH, choose_port(), 2, "", (const char *)mode);
    g_assert_cmpint(job->status, ==, 0);
    assert_contains(job->out, "done");
    assert_lacks(job->err, g_str_equal(mode, "recovers") ? "Deadlock (proven)" : "Deadlock");
}

static void test_restart_is_awaited(void)
{
    g_autoptr(Output) job = hang_job_run("--hang-after 8s --on-hang kill", LAUNCH, choose_port(), 2,
                                         "--max-restarts 1", "skips_once");
    assert_hang(job, "likely deadlock", "will be restarted by torchrun");
}

static void test_through_mpi(void)
{
    g_autoptr(Output) job =
        hang_job_run("",
                     "env MASTER_ADDR=127.0.0.1 MASTER_PORT=%d "
                     "PYTHONPATH=$(echo " TOOLS "/mpi4py/lib/python3.1?/site-packages) " TOOLS
                     "/mpi4py/bin/mpiexec -n 3 " TOOLS "/torch/bin/python " SCRIPT " through_mpi",
                     choose_port());
    g_assert_cmpint(job->status, ==, 124);
    assert_verdict(&(Mistake){NULL, "proven deadlock cycle", "mpi",
                              "^Rank 1 waits in MPI_Barrier .* ranks 0,2 wait in "
                              "torch.distributed.all_reduce"});
}

static void test_straggler(void)
{
    g_autoptr(Job) job = survey_start(2, "exec " LAUNCH, choose_port(), 2, "", "straggles");
    survey_until(job, "", "[.outcome, .verdict.kind, .verdict.culprits[]?.ranks]",
                 "[\"running\",\"imbalance\",\"1\"]");
    assert_jq("report.json", ".verdict.cause | [.kind, .late_us > 100000, .times >= 6]",
              "[\"slow-rank\",true,true]");
    assert_jq_matches("report.json", ".verdict.summary",
                      "Rank 1 is a straggler: it came last to \\d+ of the last \\d+ calls of "
                      "all_reduce at");
}

static void test_many_groups(gconstpointer prefix)
{
    g_autoptr(Job) job = survey_start(3, "exec %s " LAUNCH, (const char *)prefix, choose_port(), 3,
                                      "", "many_groups");
    for (int look = 0; look < LOOKS; look++) {
        shell_ok("\"$RANKLE\" stacks %d --format json -o report.json", job->pid);
        assert_jq("report.json", "[.outcome, .verdict.kind != \"deadlock\"]", "[\"running\",true]");
    }
}

int main(int argc, char **argv)
{
    static const Mistake mistakes[] = {
        {"skips_once", "proven deadlock skipped-collective", "last barrier",
         "Rank 1 skipped a collective: as collective 6 of the default group, .*called from"},
        {"resizes", "likely deadlock size-mismatch", "resized", "\\[2, 512\\].*\\[2, 256\\]"},
        {"retypes", "likely deadlock collective-mismatch", "retyped", "types .*float64.*float32"},
        {"other_root", "proven deadlock collective-mismatch", NULL, "with root 0.*with root 1"},
        {"sends_first", "proven deadlock send-before-receive", NULL, "send of 16 bytes to rank 1"},
        {"other_tag", "proven deadlock tag-mismatch", NULL, "tag 7.*tag 8"},
        {"waits_later", "proven deadlock crossed-groups", NULL, "Work.wait at .* enqueued at"},
        {"uneven_batches", "proven deadlock skipped-collective", "after training",
         "inside backward"},
        {"uneven_shards", "proven deadlock skipped-collective", "after sharded training",
         "all_gather .*inside forward"},
        {"unused_parameter", "proven deadlock skipped-collective", "end of step",
         "inside backward"},
        {"uneven_exit", "likely exit left-job", "backward", "^Rank 1 left the job"},
        {"stuck_loader", "likely stall absent-rank", "loader",
         "worker is in __getitem__ at .* rank 0 is only the consequence"},
        {"misses_group", "likely stall absent-rank", "before the group",
         "^Rank 1 did not come to torch.distributed.new_group"},
        {"computes", "likely stall absent-rank", NULL,
         "^Rank 1 computes at .*, while rank 0 waits in torch.distributed.barrier"},
        {"sizes_may_differ", "likely stall absent-rank", "absent", "not enqueued the barrier"},
    };
    static const char *const survivors[] = {"recovers", "other_thread", "overlaps"};
    suite_init(&argc, &argv);
    g_setenv("GLOO_SOCKET_IFNAME", "lo", true);
    if (!g_test_slow()) {
        return suite_run();
    }
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_autofree char *path = g_strconcat("/mistake/", mistakes[i].mode, NULL);
        g_test_add_data_func(path, &mistakes[i], test_mistake);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(survivors); i++) {
        g_autofree char *path = g_strconcat("/survives/", survivors[i], NULL);
        g_test_add_data_func(path, survivors[i], test_survivor);
    }
    g_test_add_func("/restart", test_restart_is_awaited);
    g_test_add_func("/through-mpi", test_through_mpi);
    g_test_add_func("/straggler", test_straggler);
    g_test_add_data_func("/many-groups/alone", "", test_many_groups);
    g_test_add_data_func("/many-groups/run", "\"$RANKLE\" run --dir out --", test_many_groups);
    return suite_run();
}
