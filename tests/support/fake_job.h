/* fake_job.h: the ledgers and stacks of a job that never ran, and the verdict on them. */
#pragma once

#include "common/model/report.h"
#include "front_end/verdict/hang_watch.h"
#include "node/watch/ledger_tracker.h"

/** The identity of MPI_COMM_WORLD, which every rank has. */
#define FAKE_WORLD 1

typedef struct {
    GPtrArray *ledgers; /* RkRankLedger, by rank. Each has a main thread that is outside MPI. */
    RkReport *report;
    RkHangWatch *watch;
    int64_t now_us;
    int64_t cpu_us_per_round; /* What each rank gets of the half second. All of it, at first. */
    uint32_t ranks_per_node;  /* Three at first. Set it before the first round. */
    GPtrArray *trackers;      /* RkLedgerTracker, by node. */
    size_t summary_bytes, ledger_bytes, n_ledger_replies; /* What the nodes have sent so far. */
} FakeJob;

FakeJob *fake_job_new(uint32_t size);
void fake_job_free(FakeJob *job);
/** Concludes from the last round and the stacks that the job has. */
const RkVerdict *fake_conclude(FakeJob *job);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FakeJob, fake_job_free)

RkRankLedger *fake_ledger(const FakeJob *job, uint32_t rank);
RkCaller *fake_main_thread(const FakeJob *job, uint32_t rank);

/** Returns @rank's counts for its messages to and from @peer with @tag. */
RkChannel *fake_channel(const FakeJob *job, uint32_t rank, int32_t peer, int32_t tag);

/**
 * Blocks @rank's main thread in @call, for one more operation on MPI_COMM_WORLD, which is counted
 * and numbered as the preload library would. Of a collective, @peer is the root.
 */
RkMpiOperation *fake_wait(const FakeJob *job, uint32_t rank, const char *call, RkOpKind kind,
                          int32_t peer, int32_t tag, int64_t bytes);

/** Blocks @rank in MPI_Recv. */
RkMpiOperation *fake_receive(const FakeJob *job, uint32_t rank, int32_t peer, int32_t tag);

/** Blocks @rank in a collective that has no root. */
RkMpiOperation *fake_collective(const FakeJob *job, uint32_t rank, const char *call);

/** Takes @rank out of its call. */
void fake_return(const FakeJob *job, uint32_t rank);

/**
 * Gives @rank a stack of the program "app". @frames are "module:function" or
 * "module:function:line", outermost first, with spaces between.
 */
void fake_stack(const FakeJob *job, uint32_t rank, const char *thread, const char *frames);

/** Feeds the watch @rounds copies of the ledgers, in the form in which nodes send them. */
void fake_rounds(FakeJob *job, int rounds);

/**
 * Feeds the watch for long enough for a usual proof, and returns its verdict, which the report
 * owns, or NULL. A rank with no main stack gets one that agrees with its ledger, on a line that
 * depends on the call alone.
 */
const RkVerdict *fake_judge(FakeJob *job);
