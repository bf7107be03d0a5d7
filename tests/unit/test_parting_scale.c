/* One rank among very many is found to have parted, from ledgers that share no table. */
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/verdict/collective_causes.h"

enum {
    SIZE = 1 << 14,
    ODD_RANK = 4711,
    WORLD = 1,
    USUAL_SITE = RK_SITE_ID_BIT | 1,
    EXTRA_SITE = RK_SITE_ID_BIT | 2,
};

static RkMpiOperation make_run(uint32_t site, int64_t first, int64_t last)
{
    return (RkMpiOperation){rk_text_intern("MPI_Barrier"),
                            RK_OP_COLLECTIVE,
                            WORLD,
                            RK_ABSENT,
                            .number = first,
                            .site = site,
                            .times = last - first + 1,
                            .last = last};
}

static void add_run(RkRankLedger *ledger, uint32_t site, int64_t first, int64_t last)
{
    RkMpiOperation run = make_run(site, first, last);
    g_array_append_val(ledger->recent, run);
    g_array_append_val(ledger->tallies, run);
}

// All ranks loop 5,000 times. The odd one has made its call 1,001 besides, and waits in the last.
static RkRankLedger *ledger_new(uint32_t rank)
{
    bool is_odd = rank == ODD_RANK;
    RkRankLedger *ledger = rk_rank_ledger_new();
    ledger->rank = rank;
    ledger->size = SIZE;
    ledger->whole = true;
    ledger->phase = is_odd ? RK_PHASE_RUNNING : RK_PHASE_FINALIZING;
    g_array_append_vals(ledger->comms, &(RkComm){WORLD, "MPI_COMM_WORLD", 5000 + is_odd}, 1);
    g_array_append_vals(ledger->members, &(RkMemberRun){WORLD, 0, 1, SIZE}, 1);
    add_run(ledger, USUAL_SITE, 1, is_odd ? 1000 : 5000);
    if (is_odd) {
        add_run(ledger, EXTRA_SITE, 1001, 1001);
        add_run(ledger, USUAL_SITE, 1002, 5001);
        RkMpiOperation last = make_run(USUAL_SITE, 5001, 5001);
        g_array_append_val(ledger->operations, last);
    }
    return ledger;
}

static void test_one_among_many(void)
{
    g_autoptr(GPtrArray) ledgers = rk_rank_ledgers_new();
    g_autofree RkRankState *states = g_new0(RkRankState, SIZE);
    for (uint32_t rank = 0; rank < SIZE; rank++) {
        g_ptr_array_add(ledgers, ledger_new(rank));
        states[rank] = (RkRankState){.ledger = ledgers->pdata[rank], .still = true};
    }
    g_autoptr(RkMpiWaits) waits = rk_mpi_waits_new(states, SIZE);
    g_autofree RkRankThreads *threads = g_new0(RkRankThreads, SIZE);
    g_autoptr(RkBlame) blame = rk_blame_new();
    g_ptr_array_add(blame->waits, &g_array_index(waits->waits, RkMpiWait, 0));

    g_autoptr(RkCause) cause = rk_find_parting(&(RkCauseSearch){NULL, waits, threads, blame});

    g_assert_nonnull(cause);
    const RkPartingFacts *facts = cause->facts;
    g_autofree char *culprits = rk_rank_set_format(cause->culprits);
    g_assert_cmpint(cause->kind, ==, RK_CAUSE_EXTRA_COLLECTIVE);
    g_assert_cmpstr(culprits, ==, "4711");
    g_assert_cmpint(facts->collective, ==, 1001);
    g_assert_cmpuint(rk_rank_set_count(facts->other.ranks), ==, SIZE - 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/parting/one-among-many", test_one_among_many);
    return g_test_run();
}
