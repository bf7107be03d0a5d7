/* What the nodes send while a job is watched, and that sending little delays no proof. */
#include "common/base/scoped.h"
#include "common/model/ledger_pack.h"
#include "support/fake_job.h"

enum {
    NODES = 4,
    ROUNDS_TO_PROOF = 4,
};

static FakeJob *job_new(uint32_t per_node)
{
    FakeJob *job = fake_job_new(NODES * per_node);
    job->ranks_per_node = per_node;
    return job;
}

// The ranks from @first on make calls in every round.
static void rounds_with_traffic(FakeJob *job, uint32_t first, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        for (uint32_t rank = first; rank < job->ledgers->len; rank++) {
            fake_ledger(job, rank)->progress++;
        }
        fake_rounds(job, 1);
    }
}

static void wait_for_rank_0(const FakeJob *job)
{
    for (uint32_t rank = 1; rank < job->ledgers->len; rank++) {
        fake_receive(job, rank, 0, 0);
    }
}

static void release_all(const FakeJob *job)
{
    for (uint32_t rank = 0; rank < job->ledgers->len; rank++) {
        fake_return(job, rank);
    }
}

static void test_healthy_job(void)
{
    for (uint32_t per_node = 1; per_node <= 256; per_node *= 16) {
        g_autoptr(FakeJob) job = job_new(per_node);
        rounds_with_traffic(job, 0, 10);
        g_assert_cmpuint(job->n_ledger_replies, ==, 0);
        g_assert_cmpuint(job->summary_bytes / NODES / 10, <=, 8);
    }
}

static void test_long_collective(void)
{
    g_autoptr(FakeJob) job = job_new(64);
    for (uint32_t rank = 1; rank < job->ledgers->len; rank++) {
        fake_collective(job, rank, "MPI_Barrier");
    }
    fake_rounds(job, 40);
    g_assert_cmpuint(job->n_ledger_replies, ==, 0);
    g_assert_cmpuint(job->summary_bytes / NODES / 40, <=, 32);
}

static void test_master_waits_for_workers(void)
{
    g_autoptr(FakeJob) job = job_new(64);
    fake_receive(job, 0, RK_ANY, 0);
    fake_rounds(job, 40);
    g_assert_cmpuint(job->n_ledger_replies, ==, 0);
}

static void test_standstill_is_sent_once(void)
{
    g_autoptr(FakeJob) job = job_new(256);
    wait_for_rank_0(job);
    fake_rounds(job, 40);
    g_assert_cmpuint(job->n_ledger_replies, ==, NODES);
    g_assert_cmpuint(job->ledger_bytes, <, 8 * job->ledgers->len);

    // Only the rank that changes is sent again, and only its node is asked.
    job->ledger_bytes = job->n_ledger_replies = 0;
    fake_return(job, 300);
    fake_receive(job, 300, 0, 1);
    fake_rounds(job, 40);
    g_assert_cmpuint(job->n_ledger_replies, ==, 2);
    g_assert_cmpuint(job->ledger_bytes, <, 400);
}

static void test_false_alarms_back_off(void)
{
    g_autoptr(FakeJob) job = job_new(2048);
    for (int standstill = 0; standstill < 4; standstill++) {
        release_all(job);
        wait_for_rank_0(job);
        fake_rounds(job, ROUNDS_TO_PROOF);
    }
    g_assert_cmpuint(job->n_ledger_replies, ==, NODES);

    // That does not hold up a deadlock of all ranks.
    release_all(job);
    wait_for_rank_0(job);
    fake_receive(job, 0, 1, 0);
    fake_rounds(job, ROUNDS_TO_PROOF);
    g_assert_true(rk_hang_watch_wants_stacks(job->watch));
}

static void test_few_ranks_deadlock_after_false_alarm(void)
{
    g_autoptr(FakeJob) job = job_new(1024);
    wait_for_rank_0(job);
    fake_rounds(job, ROUNDS_TO_PROOF);
    release_all(job);
    job->ledger_bytes = 0;
    fake_receive(job, 0, 1, 0);
    fake_receive(job, 1, 0, 0);
    rounds_with_traffic(job, 2, ROUNDS_TO_PROOF - 1);
    g_assert_false(rk_hang_watch_wants_stacks(job->watch));
    rounds_with_traffic(job, 2, 1);
    g_assert_true(rk_hang_watch_wants_stacks(job->watch));
    g_assert_cmpuint(job->ledger_bytes, <, 500);
}

static void test_late_rank_restarts_the_wait(void)
{
    g_autoptr(FakeJob) job = job_new(1);
    fake_receive(job, 0, 1, 0);
    fake_receive(job, 1, 0, 0);
    rounds_with_traffic(job, 2, 2);
    fake_receive(job, 2, 0, 0);
    rounds_with_traffic(job, 3, ROUNDS_TO_PROOF - 1);
    g_assert_false(rk_hang_watch_wants_stacks(job->watch));
    rounds_with_traffic(job, 3, 1);
    g_assert_true(rk_hang_watch_wants_stacks(job->watch));
}

static GBytes *pack_ring(const FakeJob *job)
{
    g_autoptr(GArray) states = g_array_new(false, false, sizeof(RkRankState));
    uint32_t size = job->ledgers->len;
    for (uint32_t rank = 0; rank < size; rank++) {
        int32_t left = (int32_t)((rank + size - 1) % size);
        fake_collective(job, rank, "MPI_Barrier");
        fake_channel(job, rank, 0, 1)->sent = rank % 3 + 1;
        fake_channel(job, rank, left, 2)->received = INT64_C(1) << 40;
        RkMpiOperation *op = fake_receive(job, rank, rank % 5 ? left : RK_ANY, 2);
        op->tid = fake_main_thread(job, rank)->tid = (int32_t)(1000 + rank * rank);
        g_array_append_vals(states, &(RkRankState){fake_ledger(job, rank), .ran_us = rank}, 1);
    }
    return rk_ledgers_pack(states, true);
}

static void test_packing_loses_nothing(void)
{
    g_autoptr(FakeJob) job = job_new(8);
    g_autoptr(GBytes) bytes = pack_ring(job);
    g_autoptr(GArray) states = rk_ledgers_unpack(bytes);
    g_assert_cmpuint(states->len, ==, job->ledgers->len);
    for (uint32_t rank = 0; rank < states->len; rank++) {
        const RkRankState *state = &g_array_index(states, RkRankState, rank);
        g_autoptr(json_t) sent = rk_rank_ledger_to_json(fake_ledger(job, rank));
        g_autoptr(json_t) received = rk_rank_ledger_to_json(state->ledger);
        g_assert_true(json_equal(sent, received));
        g_assert_cmpint(state->ran_us, ==, rank);
    }
}

static void test_damaged_packing(void)
{
    g_autoptr(FakeJob) job = job_new(2);
    g_autoptr(GBytes) bytes = pack_ring(job);
    size_t size = g_bytes_get_size(bytes);
    for (size_t at = 0; at < size; at++) {
        g_autoptr(GBytes) cut = g_bytes_new_from_bytes(bytes, 0, at);
        g_assert_null(rk_ledgers_unpack(cut));
        for (int bit = 0; bit < 8; bit++) {
            guint8 *data = g_memdup2(g_bytes_get_data(bytes, NULL), size);
            data[at] ^= 1 << bit;
            g_autoptr(GBytes) changed = g_bytes_new_take(data, size);
            g_autoptr(GArray) states = rk_ledgers_unpack(changed);
            for (guint i = 0; states && i < states->len; i++) {
                g_assert_true(
                    rk_rank_ledger_is_valid(g_array_index(states, RkRankState, i).ledger));
            }
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/traffic/healthy-job", test_healthy_job);
    g_test_add_func("/traffic/long-collective", test_long_collective);
    g_test_add_func("/traffic/master-waits", test_master_waits_for_workers);
    g_test_add_func("/traffic/sent-once", test_standstill_is_sent_once);
    g_test_add_func("/traffic/back-off", test_false_alarms_back_off);
    g_test_add_func("/proof/few-ranks", test_few_ranks_deadlock_after_false_alarm);
    g_test_add_func("/proof/late-rank", test_late_rank_restarts_the_wait);
    g_test_add_func("/packing/loses-nothing", test_packing_loses_nothing);
    g_test_add_func("/packing/damaged", test_damaged_packing);
    return g_test_run();
}
