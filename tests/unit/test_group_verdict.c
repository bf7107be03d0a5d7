/* Verdicts from made-up records of process groups, and made-up stacks. NCCL cannot run without a
 * GPU; its stacks here are as in users' reports. */
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/conclusion.h"
#include "node/symbols/python_handlers.h"
#include "support/shell.h"
#include "support/sketch.h"

#include <string.h>

#define START_US (1000 * G_TIME_SPAN_SECOND)
#define MS G_TIME_SPAN_MILLISECOND
#define IN_ITEM "at::native::_local_scalar_dense_cuda cudaMemcpyAsync"

typedef struct {
    const char *ranks, *name;
    const char *members; // Which also name the group. NULL for all ranks.
    uint32_t line;
    int64_t count, time_us;
    RkGroupOpState state;
    RkGroupBackend backend; // NCCL unless it is given.
} Call;

static RkReport *job_new(uint32_t size)
{
    RkReport *report = rk_report_new();
    report->size = size;
    report->samples = 1;
    for (uint32_t rank = 0; rank < size; rank++) {
        RkRankLedger *record = rk_rank_ledger_new();
        record->rank = rank;
        record->size = size;
        record->whole = true;
        g_ptr_array_add(report->group_records, record);
    }
    return report;
}

static RkFrame script_frame(uint32_t line)
{
    return (RkFrame){rk_text_intern("step"), rk_text_intern("/src/train.py"),
                     .language = rk_text_intern("python"), .line = line};
}

static RkGroup *obtain_group(RkRankLedger *record, const Call *call)
{
    g_autofree char *all = g_strdup_printf("0-%u", record->size - 1);
    g_autoptr(RkRankSet) members = sketch_ranks(call->members ? call->members : all);
    const char *name = rk_text_intern(call->members ? call->members : "0");
    RkGroupBackend backend = call->backend ? call->backend : RK_GROUP_BACKEND_NCCL;
    RkGroup group = {rk_group_id(name, backend, members), name,
                     call->members ? NULL : rk_text_intern("default_pg"), backend,
                     rk_rank_set_count(members)};
    if (!rk_groups_find(record->groups, group.id) && rk_rank_set_contains(members, record->rank)) {
        g_array_append_val(record->groups, group);
        rk_group_add_members(record->group_members, group.id, members);
    }
    return (RkGroup *)rk_groups_find(record->groups, group.id);
}

static void enqueue(RkReport *report, Call call)
{
    g_autoptr(RkRankSet) ranks = sketch_ranks(call.ranks);
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(RkSiteFrame));
    g_array_append_vals(rows, &(RkSiteFrame){0, script_frame(call.line), true}, 1);
    int64_t count = call.count ? call.count : 4;
    RK_FOREACH (RkRankLedger, record, report->group_records) {
        RkGroup *group = obtain_group(record, &call);
        if (!rk_rank_set_contains(ranks, record->rank)) {
            continue;
        }
        RkGroupOp op = {group->id,
                        .name = rk_text_intern(call.name),
                        .number = ++group->enqueued,
                        .state = call.state,
                        .inputs = rk_text_intern_printf("[%" G_GINT64_FORMAT "]", count),
                        .input_count = count,
                        .dtype = rk_text_intern("float32"),
                        .bytes = 4 * count,
                        .site = rk_sites_add(record->sites, rows),
                        .timeout_ms = 600000};
        group->completed = call.state == RK_GROUP_OP_COMPLETED ? op.number : group->completed;
        g_array_append_val(record->group_ops, op);
        g_array_append_vals(record->group_times, &(RkGroupOpTimes){START_US + call.time_us}, 1);
    }
}

// Adds a thread that is at @line of the script, or with 0 runs no Python, and under it in @natives.
static RkStack *add_thread(RkReport *report, const char *ranks, uint32_t line, const char *natives)
{
    RkStack *stack = sketch_stack(ranks, natives);
    RkFrame frame = script_frame(line);
    g_array_prepend_vals(stack->frames, &frame, line > 0);
    stack->thread = rk_text_intern(line ? "main" : "pt_nccl_watchdg");
    stack->failed = !line;
    rk_report_add_stack(report, stack);
    return stack;
}

// Concludes at @time_us. @expected is the verdict's kind, its culprits, and its cause.
static const char *conclude(RkReport *report, int64_t time_us, const char *expected)
{
    RK_FOREACH (RkRankLedger, record, report->group_records) {
        record->read_us = report->stacks->len ? START_US + time_us : 0;
    }
    rk_report_conclude(report, NULL);
    const RkVerdict *verdict = report->verdict;
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(verdict);
    g_autofree char *ranks = rk_rank_set_format(culprits);
    g_autofree char *actual = g_strdup_printf(
        "%s [%s] %s", rk_verdict_kind_name(verdict->kind), ranks,
        verdict->cause ? rk_enum_name(&rk_cause_kind_enum, verdict->cause->kind) : "-");
    if (!g_str_equal(actual, expected)) {
        g_error("%s, where %s is right: %s", actual, expected, verdict->summary);
    }
    return verdict->summary;
}

static RkReport *job_without_rank_1(const char *host_wait)
{
    RkReport *report = job_new(3);
    enqueue(report, (Call){"0,2", "all_reduce", .line = 20});
    enqueue(report, (Call){"0,2", "all_reduce", .line = 22});
    add_thread(report, "0,2", 30, host_wait);
    add_thread(report, "1", 10, "nanosleep");
    return report;
}

static void test_host_has_run_past(void)
{
    static const char *const waits[][2] = {{IN_ITEM, ".item()"},
                                           {"cudaLaunchKernel", "cudaLaunchKernel"}};
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
        g_autoptr(RkReport) report = job_without_rank_1(waits[i][0]);
        g_autofree char *words = g_strdup_printf(
            "at train.py:10, while ranks 0,2 wait in %s at train.py:30 for the all_reduce enqueued "
            "at train.py:20.",
            waits[i][1]);
        assert_contains(conclude(report, 9000 * MS, "stall [1] absent-rank"), words);
    }
}

static void test_watchdog_abort(gconstpointer has_timed_out)
{
    g_autoptr(RkReport) report = job_without_rank_1(IN_ITEM);
    add_thread(report, "0", 0, "c10d::ProcessGroupNCCL::Watchdog::run abort");
    RkFailure failure = {0, RK_VERDICT_SIGNAL, .signal = rk_text_intern("SIGABRT")};
    g_array_append_val(report->failures, failure);
    // The watchdog also aborts on an error of the rank's own GPU.
    conclude(report, (has_timed_out ? 660000 : 100) * MS,
             has_timed_out ? "stall [1] absent-rank" : "signal [0] -");
    g_assert_cmpint(report->outcome, ==, RK_OUTCOME_CRASH);
}

static void test_resized(void)
{
    g_autoptr(RkReport) report = job_new(3);
    enqueue(report, (Call){"0,2", "all_reduce", .line = 20, .count = 1024});
    enqueue(report, (Call){"1", "all_reduce", .line = 20, .count = 4096});
    add_thread(report, "0-2", 30, IN_ITEM);
    assert_matches(conclude(report, 9000 * MS, "deadlock [1] size-mismatch"),
                   "rank 1 enqueued all_reduce of float32 \\[4096\\] at train.py:20, but .*1024");
}

static void test_calls_that_agree(void)
{
    static const Call pairs[][2] = {
        {{"0", "all_to_all", .count = 5}, {"1", "all_to_all", .count = 7}},
        {{"0", "all_gather"}, {"1", "_all_gather_base"}},
        {{"0", "all_reduce_barrier", .count = 1}, {"1", "all_reduce", .count = 1}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autoptr(RkReport) report = job_new(2);
        enqueue(report, pairs[i][0]);
        enqueue(report, pairs[i][1]);
        conclude(report, 0, "stall [] stuck-collective");
    }
}

static RkReport *job_with_crossed_groups(void)
{
    RkReport *report = job_new(3);
    enqueue(report, (Call){"1", "all_reduce", "0,1,2", .line = 18});
    enqueue(report, (Call){"0-2", "all_reduce", .line = 20});
    enqueue(report, (Call){"0,2", "all_reduce", "0,1,2", .line = 22});
    add_thread(report, "0-2", 30, IN_ITEM);
    return report;
}

static void test_crossed_groups(void)
{
    g_autoptr(RkReport) report = job_with_crossed_groups();
    assert_contains(conclude(report, 9000 * MS, "deadlock [1] crossed-groups"), "another stream");
    g_autoptr(RkReport) young = job_with_crossed_groups();
    conclude(young, 10 * MS, "undecided [] unknown");
}

static void test_skipped_other_group(void)
{
    g_autoptr(RkReport) report = job_new(3);
    enqueue(report, (Call){"0,2", "all_reduce", .line = 20});
    enqueue(report, (Call){"0-2", "all_reduce", "0,1,2", .line = 22});
    conclude(report, 0, "deadlock [1] skipped-collective");
}

// Rank 3's GPU has stopped. The others wait for it through two groups.
static void test_gpu_left_behind(void)
{
    g_autoptr(RkReport) report = job_new(4);
    enqueue(report, (Call){"2", "all_gather", "2-3", .state = RK_GROUP_OP_COMPLETED});
    enqueue(report, (Call){"3", "all_gather", "2-3"});
    enqueue(report, (Call){"2-3", "all_reduce", "2-3"});
    enqueue(report, (Call){"0-2", "all_reduce", "0-2"});
    assert_contains(conclude(report, 0, "stall [3] gpu-wait"), "although rank 2 has");
    g_assert_cmpint(report->outcome, ==, RK_OUTCOME_HANG);
}

static void test_rank_without_record(void)
{
    g_autoptr(RkReport) report = job_new(3);
    enqueue(report, (Call){"0-1", "all_reduce"});
    g_ptr_array_remove_index(report->group_records, 2);
    assert_contains(conclude(report, 0, "stall [2] absent-rank"), "may not have enqueued");
}

static void test_came_after_timeout(void)
{
    g_autoptr(RkReport) report = job_new(3);
    Call call = {"0,2", "all_reduce", .state = RK_GROUP_OP_ENDED, .backend = RK_GROUP_BACKEND_GLOO};
    enqueue(report, call);
    call.ranks = "1";
    call.time_us = 700000 * MS;
    enqueue(report, call);
    assert_contains(conclude(report, 0, "stall [1] absent-rank"), "only after the timeout");
}

// In each step rank 2 is @late_us late in one group, which makes rank 1 as late in another.
static RkReport *job_with_steps(int64_t late_us)
{
    RkReport *report = job_new(3);
    RkGroupOpState done = RK_GROUP_OP_COMPLETED;
    for (int64_t time_us = 0; time_us < 1000 * MS; time_us += 100 * MS) {
        enqueue(report, (Call){"1", "all_reduce", "1-2", 20, 0, time_us, done});
        enqueue(report, (Call){"2", "all_reduce", "1-2", 20, 0, time_us + late_us, done});
        enqueue(report, (Call){"0", "all_reduce", "0-1", 22, 0, time_us, done});
        enqueue(report, (Call){"1", "all_reduce", "0-1", 22, 0, time_us + late_us + MS, done});
    }
    enqueue(report, (Call){"1", "all_reduce", "1-2", 20, 0, 1000 * MS});
    add_thread(report, "0-1", 30, IN_ITEM);
    add_thread(report, "2", 10, "read");
    return report;
}

static void test_straggler(void)
{
    g_autoptr(RkReport) report = job_with_steps(80 * MS);
    assert_contains(conclude(report, 1050 * MS, "imbalance [2] slow-rank"),
                    "last to 9 of the last 9 calls of all_reduce at train.py:20, by 80 ms");
    g_autoptr(RkReport) even = job_with_steps(MS);
    conclude(even, 1050 * MS, "progress [] -");
    g_autoptr(RkReport) stalled = job_with_steps(80 * MS);
    conclude(stalled, 60000 * MS, "stall [2] absent-rank");
}

static void test_handlers(void)
{
    // The call is on the line that has "call(".
    static const struct {
        bool is_guarded;
        const char *source;
    } scripts[] = {
        {false, "call()\n"},
        {true, "try:\n  for x in y:\n\n    call()\nexcept RuntimeError:\n  pass\n"},
        {true, "try: call()\nexcept: pass\n"},
        {true, "try:\n  x = '''\ntext\n'''\n  f(1,\n2,\ncall())\nexcept Exception:\n  pass\n"},
        {true, "try:\n  call()\nexcept E:\n  if again:\n    continue\n  raise\n"},
        {true, "with contextlib.suppress(RuntimeError):\n  call()\n"},
        {true, "try:\n  call()\nexcept RuntimeError as error:\n  raise OSError() from error\n"},
        {true, "try:\n  call()\nexcept E:\n  if late: raise StopIteration\n  raise\n"},
        {false, "try:\n  call()\nexcept Exception as error:\n  raise error  # Again.\n"},
        {false, "try:\n  call()\nexcept E:\n  raise RuntimeError('in step 3')\n"},
        {false, "try:\n  call()\nfinally:\n  close()\n"},
        {false, "try:\n  call()\nexcept KeyboardInterrupt:\n  pass\n"},
        {false, "try:\n  call()\nexcept Exception as error:\n  log(error)\n  raise\n"},
        {false, "try:\n  load()\nexcept Exception:\n  pass\ncall()\n"},
        {false, "try:\n  def f():\n    call()\nexcept Exception:\n  pass\n"},
        {false, "with torch.autocast('cuda', enabled=on()):\n  call()\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        const char *source = scripts[i].source;
        uint32_t line = 1;
        for (const char *at = source; at < strstr(source, "call("); at++) {
            line += *at == '\n';
        }
        if (rk_python_line_is_guarded(source, line) != scripts[i].is_guarded) {
            g_error("misread:\n%s", source);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/nccl/host-has-run-past", test_host_has_run_past);
    g_test_add_data_func("/nccl/watchdog/timeout", "", test_watchdog_abort);
    g_test_add_data_func("/nccl/watchdog/own-error", NULL, test_watchdog_abort);
    g_test_add_func("/nccl/resized", test_resized);
    g_test_add_func("/nccl/calls-that-agree", test_calls_that_agree);
    g_test_add_func("/nccl/crossed-groups", test_crossed_groups);
    g_test_add_func("/nccl/skipped", test_skipped_other_group);
    g_test_add_func("/nccl/gpu-left-behind", test_gpu_left_behind);
    g_test_add_func("/rank-without-record", test_rank_without_record);
    g_test_add_func("/came-after-timeout", test_came_after_timeout);
    g_test_add_func("/straggler", test_straggler);
    g_test_add_func("/handlers", test_handlers);
    return g_test_run();
}
