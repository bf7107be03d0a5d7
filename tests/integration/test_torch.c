/* Real torchrun jobs. PyTorch is large, so all of these are in the slow set. */
#include "support/hang_job.h"
#include "support/python.h"
#include "support/survey.h"

#define FILE_NAME "torch_job.py"
#define LAUNCH                                                                                     \
    TOOLS "/torch/bin/torchrun --nproc-per-node 3 --master-addr 127.0.0.1 --master-port %d "       \
          "\"$FIXTURES/" FILE_NAME "\" %s"

typedef struct {
    const char *mode, *mark, *summary;
} Case;

static int choose_port(void)
{
    return 20000 + getpid() % 10000;
}

static void test_stacks(gconstpointer data)
{
    const Case *self = data;
    g_autoptr(Job) job = survey_start(3, "exec " LAUNCH, choose_port(), self->mode);
    if (g_str_equal(self->mode, "loader")) {
        survey_until(
            job, "",
            "[.stacks[] | select(.child and any(.frames[]; .function == \"__getitem__\")) | "
            ".ranks]",
            "[\"1\"]");
    }
    survey_until(job, "--samples 3 --interval 300ms", "[.outcome, .verdict.culprits[]?.ranks]",
                 "[\"hang\",\"1\"]");
    shell_ok("mkdir -p out && cp report.json out");
    assert_culprit("1", FILE_NAME, self->mark);
    g_autofree char *summary = jq("report.json", ".verdict.summary");
    assert_matches(summary, self->summary);
    assert_jq("report.json", "[.launcher, .size, (.stacks[].note // empty)]", "[\"torchrun\",3]");
}

static void test_run_hangs(void)
{
    g_autoptr(Output) job = hang_job_run("", LAUNCH, choose_port(), "skips");
    assert_hang(job, "proven deadlock", "ranks 0,2 wait in torch.distributed.all_reduce");
    assert_culprit("1", FILE_NAME, "skips");
}

static void test_run_fails(gconstpointer data)
{
    const Case *self = data;
    g_autoptr(Output) job = hang_job_run("", LAUNCH, choose_port(), self->mode);
    g_assert_cmpint(job->status, ==, 1);
    assert_culprit("1", FILE_NAME, self->mark);
    g_autofree char *summary = hang_job_query(".verdict.summary");
    assert_matches(summary, self->summary);
}

int main(int argc, char **argv)
{
    static const Case hangs[] = {
        {"skips", "skips",
         "^Rank 1 waits in torch.distributed.barrier .* ranks 0,2 wait in "
         "torch.distributed.all_reduce"},
        {"ddp", "skips", "ranks 0,2 wait in DDP's all_reduce of gradients"},
        {"async", "async",
         "^Rank 1 is outside torch.distributed .* wait in torch.distributed.Work.wait"},
        {"loader", "loader", "^Rank 1 is outside torch.distributed"},
    };
    static const Case failures[] = {
        {"raises", "raises", "^Rank 1 raised \"RuntimeError: shape"},
        {"leaves", "leaves",
         "^Rank 1 left the job while rank . still waited in torch.distributed.all_reduce"},
    };
    suite_init(&argc, &argv);
    g_setenv("GLOO_SOCKET_IFNAME", "lo", true);
    for (size_t i = 0; g_test_slow() && i < G_N_ELEMENTS(hangs); i++) {
        g_autofree char *path = g_strconcat("/stacks/", hangs[i].mode, NULL);
        g_test_add_data_func(path, &hangs[i], test_stacks);
    }
    for (size_t i = 0; g_test_slow() && i < G_N_ELEMENTS(failures); i++) {
        g_autofree char *path = g_strconcat("/run/", failures[i].mode, NULL);
        g_test_add_data_func(path, &failures[i], test_run_fails);
    }
    if (g_test_slow()) {
        g_test_add_func("/run/skips", test_run_hangs);
    }
    return suite_run();
}
