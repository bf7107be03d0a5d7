/* The verdict on ledgers that are made up: what is proven, who is blamed, and what spoils a proof.
 */
#include "front_end/render/render.h"
#include "support/fake_job.h"
#include "support/shell.h"

#define MIB (INT64_C(1) << 20)
#define IN_RECV "app:main:5 librankle-preload.so:MPI_Recv "
#define IN_FINALIZE "app:main:9 librankle-preload.so:MPI_Finalize "
#define THREAD "libc.so.6:clone3 libc.so.6:start_thread "

static void assert_verdict(FakeJob *job, const char *expected, const char *words)
{
    const RkVerdict *verdict = fake_judge(job);
    g_assert_nonnull(verdict);
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(verdict);
    g_autofree char *ranks = rk_rank_set_format(culprits);
    g_autofree char *actual = g_strjoin(" ", rk_certainty_name(verdict->certainty),
                                        rk_verdict_kind_name(verdict->kind), ranks, NULL);
    assert_contains(verdict->summary, words);
    g_assert_cmpstr(actual, ==, expected);
}

// Each rank receives from the next.
static FakeJob *ring_new(uint32_t size)
{
    FakeJob *job = fake_job_new(size);
    for (uint32_t rank = 0; rank < size; rank++) {
        fake_receive(job, rank, (int32_t)((rank + 1) % size), 7);
    }
    return job;
}

static void test_cycle(void)
{
    g_autoptr(FakeJob) job = ring_new(3);
    assert_verdict(job, "proven deadlock 0-2", "Ranks 0-2 wait in MPI_Recv for each other.");
    g_assert_cmpuint(job->report->pending->len, ==, 3);
    g_assert_cmpuint(job->report->waits->len, ==, 3);
}

static void test_wait_for_itself(void)
{
    g_autoptr(FakeJob) job = fake_job_new(1);
    fake_wait(job, 0, "MPI_Send", RK_OP_SEND, 0, 0, 4);
    assert_verdict(job, "proven deadlock 0", "for itself");
}

static void test_ranks_behind_are_left_out(void)
{
    g_autoptr(FakeJob) job = fake_job_new(6);
    fake_receive(job, 0, 1, 0);
    fake_receive(job, 1, 0, 0);
    fake_receive(job, 2, 1, 0);
    fake_collective(job, 3, "MPI_Barrier");
    fake_receive(job, 4, 3, 0);
    fake_receive(job, 5, RK_ANY, 0);
    assert_verdict(job, "proven deadlock 0-1", "Ranks 0-1 wait in MPI_Recv for each other.");
}

static void test_wildcard_does_not_blame_the_finished(void)
{
    g_autoptr(FakeJob) job = fake_job_new(4);
    fake_receive(job, 0, 1, 0);
    fake_receive(job, 1, 0, 0);
    fake_receive(job, 2, RK_ANY, 0);
    fake_ledger(job, 3)->phase = RK_PHASE_FINALIZING;
    assert_verdict(job, "proven deadlock 0-1", "for each other");
}

static void test_wrong_tag(void)
{
    g_autoptr(FakeJob) job = ring_new(2);
    fake_channel(job, 1, 0, 5)->sent = 1;
    assert_verdict(job, "proven deadlock 0-1",
                   "Rank 0 expects tag 7, but rank 1 has sent it tag 5");
}

static void test_wrong_size(void)
{
    g_autoptr(FakeJob) job = fake_job_new(2);
    fake_wait(job, 0, "MPI_Allreduce", RK_OP_COLLECTIVE, RK_ABSENT, 0, 8);
    fake_wait(job, 1, "MPI_Allreduce", RK_OP_COLLECTIVE, RK_ABSENT, 0, 16);
    assert_verdict(job, "proven deadlock 0-1",
                   "with 8 bytes, but rank 1 calls MPI_Allreduce with 16 bytes");
}

static void test_rank_that_has_ended(void)
{
    g_autoptr(FakeJob) job = fake_job_new(2);
    fake_receive(job, 0, 1, 0);
    fake_ledger(job, 1)->gone = true;
    assert_verdict(job, "likely stall 1", "has ended without MPI_Finalize");
    fake_ledger(job, 1)->phase = RK_PHASE_FINALIZED;
    fake_ledger(job, 1)->progress++;
    assert_verdict(job, "proven deadlock 1", "has finalized and ended");
}

static void test_message_not_yet_taken(void)
{
    g_autoptr(FakeJob) job = ring_new(2);
    fake_channel(job, 1, 0, 7)->sent = 1;
    assert_verdict(job, "likely stall 0-1", "has found its match");
    fake_channel(job, 0, 1, 7)->received = 1;
    fake_ledger(job, 0)->progress++;
    assert_verdict(job, "proven deadlock 0-1", "for each other");
}

static void test_tags_counted_together(void)
{
    g_autoptr(FakeJob) job = ring_new(2);
    fake_channel(job, 1, 0, RK_OTHER_TAGS)->sent = 3;
    fake_channel(job, 0, 1, 9)->received = 2;
    assert_verdict(job, "likely stall 0-1", "do not rule out a match");
    fake_channel(job, 0, 1, 9)->received = 3;
    fake_ledger(job, 0)->progress++;
    assert_verdict(job, "proven deadlock 0-1", "for each other");
}

static void test_small_sends_prove_nothing(void)
{
    g_autoptr(FakeJob) job = fake_job_new(2);
    fake_wait(job, 0, "MPI_Send", RK_OP_SEND, 1, 0, 8);
    fake_wait(job, 1, "MPI_Send", RK_OP_SEND, 0, 0, 8);
    assert_verdict(job, "likely stall 0-1", "may yet resolve");
    assert_lacks(job->report->verdict->summary, "above MPI's eager limit");
}

// Rank 0's unmatched send may have left long ago, and the matched one may be all that it waits for.
static void test_large_message_beside_an_unmatched_one(void)
{
    g_autoptr(FakeJob) job = fake_job_new(2);
    fake_wait(job, 0, "MPI_Waitall", RK_OP_SEND, 1, 1, 2048);
    fake_wait(job, 0, "MPI_Waitall", RK_OP_SEND, 1, 2, 64 * MIB);
    fake_wait(job, 1, "MPI_Waitall", RK_OP_RECEIVE, 0, 2, 64 * MIB);
    fake_wait(job, 1, "MPI_Waitall", RK_OP_RECEIVE, 0, 3, 8);
    assert_verdict(job, "likely stall 0-1", "may yet resolve");
}

// Rank 0's send may wait for the buffers that its messages to rank 2 hold.
static void test_send_behind_a_backlog(void)
{
    g_autoptr(FakeJob) job = fake_job_new(3);
    fake_wait(job, 0, "MPI_Send", RK_OP_SEND, 1, 1, 1000);
    fake_receive(job, 1, 0, 2);
    fake_channel(job, 0, 2, 0)->sent = 5000;
    g_assert_cmpstr(rk_certainty_name(fake_judge(job)->certainty), ==, "likely");
    fake_channel(job, 2, 0, 0)->received = 5000;
    fake_ledger(job, 2)->progress++;
    assert_verdict(job, "proven deadlock 0-1", "for each other");
}

static void test_wait_for_one_or_all(void)
{
    g_autoptr(FakeJob) job = fake_job_new(3);
    fake_wait(job, 0, "MPI_Waitany", RK_OP_RECEIVE, 1, 0, 8);
    fake_wait(job, 0, "MPI_Waitany", RK_OP_RECEIVE, 2, 0, 8);
    fake_receive(job, 1, 0, 0);
    fake_main_thread(job, 0)->needs_one = true;
    assert_verdict(job, "likely stall 2", "runs outside MPI");
    fake_main_thread(job, 0)->needs_one = false;
    fake_ledger(job, 0)->progress++;
    assert_verdict(job, "proven deadlock 0-1", "for each other");
}

static void test_sleeper_that_wakes(void)
{
    g_autoptr(FakeJob) job = fake_job_new(2);
    fake_receive(job, 0, 1, 0);
    job->cpu_us_per_round = 1000;
    fake_ledger(job, 1)->runnable = false;
    assert_verdict(job, "likely stall 1", "sleeps outside MPI");
    fake_ledger(job, 1)->runnable = true;
    fake_rounds(job, 1);
    assert_contains(fake_conclude(job)->summary, "sleeps outside MPI");
    // On a crowded node it may want a processor and hardly get one.
    assert_verdict(job, "likely stall 1", "runs outside MPI");
}

static void test_gaps_spoil_a_proof(void)
{
    const RkGap gaps[] = {RK_GAP_OVERFLOW, RK_GAP_CANCELLED, RK_GAP_UNRECORDED,
                          RK_GAP_NESTED,   RK_GAP_FAILED,    RK_GAP_DAMAGED};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(gaps); i++) {
        g_autoptr(FakeJob) job = ring_new(2);
        RkRankLedger *ledger = fake_ledger(job, 1);
        *(i % 2 ? &ledger->gaps : &g_array_index(ledger->comms, RkComm, 0).gaps) = gaps[i / 2];
        assert_verdict(job, "likely stall 0-1", "may yet resolve: rank 1 has");
    }
}

static void test_stopped_rank(void)
{
    g_autoptr(FakeJob) job = ring_new(2);
    fake_ledger(job, 1)->stopped = true;
    assert_verdict(job, "likely stall 1", "is stopped");
}

static void test_rank_that_does_not_answer(void)
{
    g_autoptr(FakeJob) job = ring_new(2);
    g_ptr_array_set_size(job->ledgers, 1);
    assert_verdict(job, "likely stall 1", "has no record");
}

static void test_unreached_rank(void)
{
    g_autoptr(FakeJob) job = ring_new(2);
    rk_labels_add_rank_cause(job->report->unreached, 1, RK_UNREACHED_TIMEOUT,
                             "a thread did not stop");
    assert_verdict(job, "likely stall 0-1", "rank 1 has no stack");
}

static void test_moving_rank_is_not_blamed(void)
{
    g_autoptr(FakeJob) job = ring_new(2);
    for (int i = 0; i < 20; i++) {
        fake_ledger(job, 1)->progress++;
        fake_rounds(job, 1);
        g_assert_false(rk_hang_watch_wants_stacks(job->watch));
        g_assert_cmpint(rk_hang_watch_quiet_us(job->watch), ==, 0);
    }
    g_assert_null(fake_conclude(job));
    fake_rounds(job, 4);
    g_assert_cmpint(rk_hang_watch_quiet_us(job->watch), ==, 2 * G_TIME_SPAN_SECOND);
    g_assert_true(rk_hang_watch_wants_stacks(job->watch));
}

static void test_proof_needs_processor_time(void)
{
    g_autoptr(FakeJob) job = fake_job_new(2);
    fake_wait(job, 0, "MPI_Send", RK_OP_SEND, 1, 0, MIB);
    fake_wait(job, 1, "MPI_Send", RK_OP_SEND, 0, 0, MIB);
    job->cpu_us_per_round = 0;
    fake_rounds(job, 100);
    g_assert_false(rk_hang_watch_wants_stacks(job->watch));
    assert_verdict(job, "likely deadlock 0-1", "not yet run for long enough");
    job->cpu_us_per_round = G_TIME_SPAN_SECOND / 10;
    assert_verdict(job, "proven deadlock 0-1", "above MPI's eager limit");
}

static void test_spoiled_proof_is_retried_rarely(void)
{
    g_autoptr(FakeJob) job = ring_new(2);
    int pauses = 0;
    for (int i = 0; i < 1200; i++) {
        fake_rounds(job, 1);
        if (rk_hang_watch_wants_stacks(job->watch)) {
            pauses++;
            fake_conclude(job);
        }
    }
    g_assert_cmpint(pauses, >, 5);
    g_assert_cmpint(pauses, <, 20);
}

static void test_other_threads(void)
{
    enum {
        SINGLE = RK_LEVEL_SINGLE,
        SERIALIZED = RK_LEVEL_SERIALIZED,
        MULTIPLE = RK_LEVEL_MULTIPLE,
    };
    enum {
        NOTHING,
        PARKED,
        MADE_BY_MPI,
    };
    const struct {
        const char *frames;
        uint32_t level;
        int evidence;
        bool spoils;
    } threads[] = {
        {THREAD "app:helper:3 libc.so.6:sleep", SINGLE, NOTHING, true},
        {THREAD "app:std::thread::_State_impl::_M_run libc.so.6:nanosleep", SINGLE, NOTHING, true},
        {THREAD "libvendor.so:monitor libc.so.6:poll", SINGLE, NOTHING, false},
        {THREAD "app:helper:3 libc.so.6:pthread_cond_wait", SINGLE, PARKED, false},
        {THREAD "app:helper:3 libc.so.6:sleep", SERIALIZED, NOTHING, false},
        {THREAD "app:helper:3 libmpi.so.40:MPI_Win_wait", SERIALIZED, NOTHING, true},
        {THREAD "libpython3.11.so.1.0:time_sleep libc.so.6:select", MULTIPLE, NOTHING, true},
        {THREAD "libopenblas.so.0:serve libc.so.6:pthread_cond_wait", MULTIPLE, PARKED, false},
        {THREAD "libopenblas.so.0:serve libc.so.6:sleep", MULTIPLE, NOTHING, true},
        {THREAD "libgomp.so.1:gomp_thread_start", MULTIPLE, PARKED, false},
        {THREAD "libgomp.so.1:gomp_thread_start libc.so.6:sleep", MULTIPLE, NOTHING, true},
        {THREAD "libpmix.so.2:progress libc.so.6:epoll_wait", MULTIPLE, MADE_BY_MPI, false},
        {THREAD "libpmix.so.2:progress libc.so.6:epoll_wait", MULTIPLE, NOTHING, true},
        {THREAD "libmpi.so.12:progress app:reduce:3", MULTIPLE, MADE_BY_MPI, true},
        {THREAD "libcuda.so.1:serve libc.so.6:poll", MULTIPLE, MADE_BY_MPI, true},
        {THREAD "app:helper:3 libmpi.so.40:MPI_Win_wait libc.so.6:pthread_cond_wait", MULTIPLE,
         PARKED, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        g_autoptr(FakeJob) job = ring_new(2);
        fake_ledger(job, 1)->thread_level = threads[i].level;
        fake_stack(job, 1, "thread", threads[i].frames);
        RkStack *stack = job->report->stacks->pdata[0];
        stack->parked = threads[i].evidence == PARKED;
        stack->mpi_thread = threads[i].evidence == MADE_BY_MPI;
        assert_verdict(job, threads[i].spoils ? "likely stall 0-1" : "proven deadlock 0-1",
                       threads[i].spoils ? "rank 1 has another thread" : "for each other");
    }
}

static void test_foreign_code_inside_mpi(void)
{
    const struct {
        const char *frames;
        bool spoils;
    } stacks[] = {
        {IN_RECV "libmpi.so.40:PMPI_Recv libtransport.so:poll_queue", false},
        {IN_RECV "libtool.so:MPI_Recv libc.so.6:write", true},
        {IN_RECV "libtool.so:MPI_Recv librankle-preload.so:PMPI_Recv libmpi.so.40:wait", false},
        {IN_RECV "libmpi.so.40:PMPI_Recv app:on_error", true},
        {IN_FINALIZE "libmpi.so.40:ompi_mpi_finalize libc.so.6:usleep", false},
        {IN_FINALIZE "libmpi.so.40:ompi_mpi_finalize libhdf5.so:flush libc.so.6:write", true},
        {IN_FINALIZE "libmpi.so.40:ompi_mpi_finalize libmpi_utils.so:flush libc.so.6:write", true},
        {IN_FINALIZE "libtool.so:MPI_Finalize libc.so.6:write", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(stacks); i++) {
        g_autoptr(FakeJob) job = ring_new(2);
        if (g_str_has_prefix(stacks[i].frames, IN_FINALIZE)) {
            fake_return(job, 1);
            fake_ledger(job, 1)->phase = RK_PHASE_FINALIZING;
        }
        fake_stack(job, 1, "main", stacks[i].frames);
        g_assert_cmpstr(rk_verdict_kind_name(fake_judge(job)->kind), ==,
                        stacks[i].spoils ? "stall" : "deadlock");
    }
}

static void test_two_launches_give_no_verdict(void)
{
    g_autoptr(FakeJob) job = ring_new(2);
    fake_ledger(job, 1)->rank = 0;
    fake_rounds(job, 5);
    g_assert_null(fake_conclude(job));
}

static void test_pending_survives_json(void)
{
    g_autoptr(FakeJob) job = ring_new(2);
    fake_channel(job, 1, 0, 5)->sent = 3;
    fake_judge(job);
    g_autoptr(json_t) json = rk_report_to_json(job->report);
    g_autoptr(RkReport) copy = rk_report_from_json(json, NULL);
    g_assert_nonnull(copy);
    g_autoptr(json_t) again = rk_report_to_json(copy);
    g_assert_true(json_equal(json, again));
    g_autofree char *text = rk_render_text(copy, &(RkRenderOptions){0});
    assert_contains(text,
                    "rank 0: MPI_Recv from rank 1 (tag 7, 8 bytes, MPI_COMM_WORLD), unmatched");
    assert_contains(text, "rank 1: sent to rank 0 (tag 5, MPI_COMM_WORLD), 3 in all, not received");
}

static void test_large_job_fits_a_screen(void)
{
    g_autoptr(FakeJob) job = fake_job_new(10000);
    for (int32_t rank = 0; rank < 10000; rank++) {
        fake_receive(job, rank, (rank + 1) % 10000, rank);
    }
    assert_verdict(job, "proven deadlock 0-9999", "for each other");
    g_autofree char *text = rk_render_text(job->report, &(RkRenderOptions){.width = 80});
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    assert_contains(text, "and 9997 more");
    g_assert_cmpuint(g_strv_length(lines), <=, 24);
    g_autofree char *all = rk_render_text(job->report, &(RkRenderOptions){.all_frames = true});
    assert_contains(all, "rank 9999: MPI_Recv from rank 0 (tag 9999");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/blame/cycle", test_cycle);
    g_test_add_func("/blame/itself", test_wait_for_itself);
    g_test_add_func("/blame/behind", test_ranks_behind_are_left_out);
    g_test_add_func("/blame/wildcard", test_wildcard_does_not_blame_the_finished);
    g_test_add_func("/blame/tag", test_wrong_tag);
    g_test_add_func("/blame/size", test_wrong_size);
    g_test_add_func("/blame/ended", test_rank_that_has_ended);
    g_test_add_func("/blame/moving", test_moving_rank_is_not_blamed);
    g_test_add_func("/blame/sleeper-that-wakes", test_sleeper_that_wakes);
    g_test_add_func("/proof/message-not-yet-taken", test_message_not_yet_taken);
    g_test_add_func("/proof/tags-counted-together", test_tags_counted_together);
    g_test_add_func("/proof/small-sends", test_small_sends_prove_nothing);
    g_test_add_func("/proof/large-message", test_large_message_beside_an_unmatched_one);
    g_test_add_func("/proof/backlog", test_send_behind_a_backlog);
    g_test_add_func("/proof/one-or-all", test_wait_for_one_or_all);
    g_test_add_func("/proof/gaps", test_gaps_spoil_a_proof);
    g_test_add_func("/proof/stopped", test_stopped_rank);
    g_test_add_func("/proof/no-answer", test_rank_that_does_not_answer);
    g_test_add_func("/proof/unreached", test_unreached_rank);
    g_test_add_func("/proof/processor-time", test_proof_needs_processor_time);
    g_test_add_func("/proof/retries", test_spoiled_proof_is_retried_rarely);
    g_test_add_func("/proof/threads", test_other_threads);
    g_test_add_func("/proof/foreign-code", test_foreign_code_inside_mpi);
    g_test_add_func("/proof/two-launches", test_two_launches_give_no_verdict);
    g_test_add_func("/pending/json", test_pending_survives_json);
    g_test_add_func("/pending/large-job", test_large_job_fits_a_screen);
    return g_test_run();
}
