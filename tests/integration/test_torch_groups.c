/* What is read of the process groups of real PyTorch ranks. All of these are in the slow set. */
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/stacks/group_sites.h"
#include "node/stacks/stack_reader.h"
#include "node/target/core_file.h"
#include "support/hang_job.h"
#include "support/python.h"

#include <stdlib.h>

enum {
    SIZE = 3,
};

typedef struct {
    const char *name, *folder;
    const char *prefix; // Of the launch.
    int n_broadcasts;
    bool has_recorder;
} Case;

static void describe_op(GString *text, const RkRankLedger *record, const RkGroupOp *op)
{
    static const char *const states[] = {"pending", "completed", "ended", "failed"};
    g_string_append_printf(text, "%s %s in %s", states[op->state], op->name,
                           rk_groups_find(record->groups, op->group)->name);
    if (op->kind != RK_GROUP_OP_COLLECTIVE) {
        g_string_append_printf(text, " peer %d tag %d, %ld bytes", op->peer, op->tag, op->bytes);
    }
    if (op->inputs) {
        g_string_append_printf(text, " of %s %s", op->inputs, op->dtype);
    }
    RkSite site = rk_site_find(record->sites, op->site);
    if (site.place) {
        const char *mark = site.place->source ? strstr(site.place->source, "mark: ") : NULL;
        g_string_append_printf(text, " by %s at %s", site.origin.call, mark ? mark + 6 : "?");
    }
    g_string_append_c(text, '\n');
}

static char *describe(const RkRankLedger *record)
{
    GString *text = g_string_new(NULL);
    RK_FOREACH_VALUE (const RkGroup, group, record->groups) {
        g_autoptr(RkRankSet) members = rk_group_members(record->group_members, group->id);
        g_autofree char *list = rk_rank_set_format(members);
        g_string_append_printf(text, "group %s of %s: %ld open, gaps %u%s\n", group->name, list,
                               group->enqueued - group->completed, group->gaps,
                               group->lacks_messages ? ", lacks messages" : "");
    }
    RK_FOREACH_VALUE (const RkGroupOp, op, record->group_ops) {
        describe_op(text, record, op);
    }
    return g_string_free(text, false);
}

static RkRankLedger *read_snapshot(const RkSnapshot *snapshot, uint32_t rank)
{
    g_autoptr(RkStackReader) reader = rk_stack_reader_new(NULL);
    RkRankLedger *record =
        rk_read_groups_with_sites(rk_stack_reader_torch(reader), rk_stack_reader_glue(reader),
                                  rk_stack_reader_sources(reader), snapshot, rank, false);
    g_assert_nonnull(record);
    g_assert_cmpuint(record->size, ==, SIZE);
    return record;
}

static pid_t await_rank(uint32_t rank)
{
    g_autofree char *path = g_strdup_printf("%u.pid", rank), *text = NULL;
    await(g_file_get_contents(path, &text, NULL, NULL));
    return (pid_t)strtol(text, NULL, 10);
}

static bool shows(uint32_t rank, const char *part, char **text)
{
    g_autoptr(RkSnapshot) snapshot = rk_snapshot_prepare(await_rank(rank));
    g_autoptr(RkRankLedger) record = read_snapshot(snapshot, rank);
    g_free(*text);
    *text = describe(record);
    g_test_message("rank %u:\n%s", rank, *text + MAX((int)strlen(*text) - 900, 0));
    return strstr(*text, part) != NULL;
}

static Job *start_script(const Case *self, const char *script)
{
    shell_ok("rm -f old store *.pid");
    return job_start(
        "exec %s sh -c 'for rank in 0 1 2; do RANK=$rank WORLD_SIZE=3 "
        "MASTER_ADDR=127.0.0.1 MASTER_PORT=1 \"$0\" -B \"$1\" $rank %d & done; wait' " TOOLS
        "/%s/bin/python \"$FIXTURES/%s\"",
        self->prefix, self->n_broadcasts, self->folder, script);
}

static Job *start(const Case *self)
{
    return start_script(self, "torch_groups.py");
}

static void test_reads(gconstpointer data)
{
    const Case *self = data;
    g_autoptr(Job) job = start(self);
    g_autofree char *first = NULL, *second = NULL, *third = NULL;
    // Without a recorder a collective shows only once a thread of gloo's has taken it up.
    await(shows(0, "pending all_reduce in 1", &first));
    assert_contains(first, "group 0 of 0-2: 0 open, gaps 0\ngroup 1 of 0,2: 1 open, gaps 0\n");
    assert_contains(first, "pending send in 0 peer 1 tag 7, 24 bytes\n");
    g_assert_true(shows(1, "pending recv in 0 peer -1 tag 9, 8 bytes\n", &second));
    assert_lacks(second, "group 1");
    await(shows(2, "pending barrier in 0", &third));
    assert_contains(third, "group 0 of 0-2: 1 open, gaps 0\ngroup 1 of 0,2: 0 open, gaps 0\n");
    assert_contains(third, "pending recv in 1 peer 0 tag 4, 12 bytes\n");
    if (self->has_recorder) {
        assert_contains(first, "ended all_reduce in 0 of [10] float32 by backward at backward\n"
                               "ended all_reduce in 0 of [5] float32 by all_reduce at functional\n"
                               "pending all_reduce in 1 of [2, 3] float16 by all_reduce at pair\n");
        assert_contains(third, "pending barrier in 0 by barrier at barrier\n");
    } else {
        assert_lacks(first, "ended");
    }
}

static void test_reads_stopped_rank_and_its_core(gconstpointer data)
{
    g_autoptr(Job) job = start(data);
    g_autofree char *live = NULL;
    pid_t pid = await_rank(0);
    kill(pid, SIGSTOP);
    g_assert_true(
        shows(0, "pending all_reduce in 1 of [2, 3] float16 by all_reduce at pair", &live));
    shell_ok("gcore -o core %d", pid);
    g_autofree char *path = g_strdup_printf("core.%d", pid);
    g_autoptr(GError) error = NULL;
    g_autoptr(RkCore) core = rk_core_open(path, &error);
    g_assert_no_error(error);
    g_autoptr(RkRankLedger) record = read_snapshot(core->snapshot, 0);
    g_autofree char *text = describe(record);
    g_assert_cmpstr(text, ==, live);
    unlink(path);
}

static void test_reads_more(gconstpointer data)
{
    shell_ok("g++ -std=c++17 -shared -fPIC -fvisibility=hidden -DCAPACITY=2000 -DRELEASE=13 "
             "\"$FIXTURES/nccl_recorder.cpp\" -o libtorch_cuda.so");
    g_autoptr(Job) job = start_script(data, "torch_more_groups.py");
    g_autofree char *text = NULL;
    await(shows(0, "failed all_reduce in 1 of [9] float32 by all_reduce at hasty\n", &text));
    assert_contains(text, "group 0 of 0-2: 0 open, gaps 0\ngroup 1 of 0,2: 1 open, gaps 0\n");
    assert_lacks(text, "[77]");
    assert_matches(text, "ended all_gather in 0 of .* at forward\n");
    assert_matches(text, "ended \\w+ in 0 of .* by backward at backward\n");
    assert_contains(text, "completed all_reduce in 0 of [8] float32");
    assert_matches(text, "pending send in 1 peer 2 tag 0, 12 bytes of .* at send\n");
}

static Output *run_phases(const char *mode)
{
    return hang_job_run("--hang-after 5s --on-hang kill",
                        TOOLS "/torch/bin/torchrun --standalone --local-addr 127.0.0.1 "
                              "--nproc-per-node 2 \"$FIXTURES/torch_phases.py\" %s",
                        mode);
}

static void test_reads_are_no_progress(gconstpointer mode)
{
    g_autoptr(Output) job = run_phases(mode);
    assert_jq("out/report.json", ".outcome", "hang");
    g_autofree char *culprits = hang_job_query("[.verdict.culprits[]?.ranks] | join(\",\")");
    g_assert_cmpstr(culprits, ==, g_str_equal(mode, "polls") ? "1" : "");
}

static void test_long_phases_are_no_hang(void)
{
    g_autoptr(Output) job = run_phases("healthy");
    assert_contains(job->out, "done");
    assert_lacks(job->err, "rankle:");
    g_assert_cmpint(job->status, ==, 0);
}

int main(int argc, char **argv)
{
#define WATCHED "\"$RANKLE\" run --hang-after 10m --dir out --"
    static const Case cases[] = {
        {"newest", "torch", "", 1, true},
        {"wrapped-ring", "torch", "env TORCH_FR_BUFFER_SIZE=20", 50, true},
        {"turned-on", "torch-2.8", WATCHED, 1, true},
        {"left-off", "torch-2.8", "env TORCH_NCCL_TRACE_BUFFER_SIZE=0 " WATCHED, 1, false},
        {"before-gloo-was-recorded", "torch-2.5", WATCHED, 1, false},
    };
    suite_init(&argc, &argv);
    g_setenv("GLOO_SOCKET_IFNAME", "lo", true);
    g_setenv("OMP_NUM_THREADS", "1", true);
    for (size_t i = 0; g_test_slow() && i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/read/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_reads);
    }
    if (g_test_slow()) {
        g_test_add_data_func("/read/more", cases, test_reads_more);
        g_test_add_data_func("/progress/one-polls", "polls", test_reads_are_no_progress);
        g_test_add_data_func("/progress/all-sleep", "sleeps", test_reads_are_no_progress);
        g_test_add_func("/progress/long-phases", test_long_phases_are_no_hang);
        g_test_add_data_func("/stopped-and-core", cases, test_reads_stopped_rank_and_its_core);
    }
    return suite_run();
}
