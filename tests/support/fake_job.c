#include "support/fake_job.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <stdlib.h>

#define ROUND_US (500 * G_TIME_SPAN_MILLISECOND)

FakeJob *fake_job_new(uint32_t size)
{
    FakeJob *job = g_new(FakeJob, 1);
    *job = (FakeJob){rk_rank_ledgers_new(), rk_report_new(), rk_hang_watch_new(),
                     .now_us = G_TIME_SPAN_HOUR, .cpu_us_per_round = ROUND_US};
    job->report->size = size;
    for (uint32_t rank = 0; rank < size; rank++) {
        RkRankLedger *ledger = rk_rank_ledger_new();
        ledger->rank = rank;
        ledger->size = size;
        ledger->phase = RK_PHASE_RUNNING;
        ledger->whole = ledger->runnable = true;
        g_array_append_vals(ledger->callers, &(RkCaller){.tid = 1}, 1);
        g_array_append_vals(ledger->comms, &(RkComm){FAKE_WORLD, rk_text_intern("MPI_COMM_WORLD")},
                            1);
        g_array_append_vals(ledger->members, &(RkMemberRun){FAKE_WORLD, 0, 1, size}, 1);
        g_ptr_array_add(job->ledgers, ledger);
    }
    return job;
}

void fake_job_free(FakeJob *job)
{
    g_ptr_array_unref(job->ledgers);
    rk_report_free(job->report);
    rk_hang_watch_free(job->watch);
    g_free(job);
}

RkRankLedger *fake_ledger(const FakeJob *job, uint32_t rank)
{
    return job->ledgers->pdata[rank];
}

RkCaller *fake_main_thread(const FakeJob *job, uint32_t rank)
{
    return &g_array_index(fake_ledger(job, rank)->callers, RkCaller, 0);
}

RkChannel *fake_channel(const FakeJob *job, uint32_t rank, int32_t peer, int32_t tag)
{
    GArray *channels = fake_ledger(job, rank)->channels;
    RK_FOREACH_VALUE (RkChannel, channel, channels) {
        if (channel->peer == peer && channel->tag == tag) {
            return channel;
        }
    }
    g_array_append_vals(channels, &(RkChannel){FAKE_WORLD, peer, tag}, 1);
    return &g_array_index(channels, RkChannel, channels->len - 1);
}

RkMpiOperation *fake_wait(const FakeJob *job, uint32_t rank, const char *call, RkOpKind kind,
                          int32_t peer, int32_t tag, int64_t bytes)
{
    RkRankLedger *ledger = fake_ledger(job, rank);
    RkMpiOperation op = {rk_text_intern(call), kind, FAKE_WORLD, peer, tag, bytes, .tid = 1};
    op.number = ++ledger->progress;
    if (kind == RK_OP_COLLECTIVE) {
        op.number = ++g_array_index(ledger->comms, RkComm, 0).collectives;
        g_array_append_val(ledger->recent, op);
    } else if (kind >= RK_OP_SEND && kind < RK_OP_RECEIVE) {
        op.number = ++fake_channel(job, rank, peer, tag)->sent;
    }
    fake_main_thread(job, rank)->call = op.call;
    fake_main_thread(job, rank)->blocked = true;
    g_array_append_val(ledger->operations, op);
    return &g_array_index(ledger->operations, RkMpiOperation, ledger->operations->len - 1);
}

RkMpiOperation *fake_receive(const FakeJob *job, uint32_t rank, int32_t peer, int32_t tag)
{
    return fake_wait(job, rank, "MPI_Recv", RK_OP_RECEIVE, peer, tag, 8);
}

RkMpiOperation *fake_collective(const FakeJob *job, uint32_t rank, const char *call)
{
    return fake_wait(job, rank, call, RK_OP_COLLECTIVE, RK_ABSENT, 0, RK_ABSENT);
}

void fake_return(const FakeJob *job, uint32_t rank)
{
    *fake_main_thread(job, rank) = (RkCaller){.tid = 1};
    g_array_set_size(fake_ledger(job, rank)->operations, 0);
    fake_ledger(job, rank)->progress++;
}

void fake_stack(const FakeJob *job, uint32_t rank, const char *thread, const char *frames)
{
    RkStack *stack = rk_stack_new();
    stack->thread = rk_text_intern(thread);
    stack->program = rk_text_intern("app");
    rk_rank_set_add(stack->ranks, rank);
    g_auto(GStrv) words = g_strsplit(frames, " ", -1);
    for (char **word = words; *word; word++) {
        g_auto(GStrv) parts = g_regex_split_simple("(?<!:):(?!:)", *word, 0, 0);
        RkFrame frame = {.module = rk_text_intern(parts[0]), .function = rk_text_intern(parts[1])};
        if (parts[2]) {
            frame.file = rk_text_intern("/src/app.c");
            frame.line = strtoul(parts[2], NULL, 10);
        }
        g_array_append_val(stack->frames, frame);
    }
    rk_report_add_stack(job->report, stack);
}

void fake_rounds(FakeJob *job, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        g_autoptr(GPtrArray) round = rk_rank_ledgers_new();
        RK_FOREACH (RkRankLedger, ledger, job->ledgers) {
            ledger->cpu_us += job->cpu_us_per_round;
            g_autoptr(json_t) json = rk_rank_ledger_to_json(ledger);
            g_autoptr(GError) error = NULL;
            g_ptr_array_add(round, rk_rank_ledger_from_json(json, &error));
            g_assert_no_error(error);
        }
        job->now_us += ROUND_US;
        rk_hang_watch_add_round(job->watch, round, job->now_us);
    }
}

static void add_main_stacks(const FakeJob *job)
{
    g_autoptr(RkRankSet) given = rk_rank_set_new();
    RK_FOREACH (const RkStack, stack, job->report->stacks) {
        if (rk_stack_is_main(stack)) {
            rk_rank_set_add_all(given, stack->ranks);
        }
    }
    RK_FOREACH (const RkRankLedger, ledger, job->ledgers) {
        const char *call = rk_rank_ledger_call(ledger, 1);
        call = call || ledger->phase != RK_PHASE_FINALIZING ? call : "MPI_Finalize";
        g_autofree char *frames =
            call ? g_strdup_printf("app:main:%u librankle-preload.so:%s libmpi.so.40:P%s",
                                   1 + g_str_hash(call) % 10000, call, call)
                 : g_strdup("app:main:1");
        if (!rk_rank_set_contains(given, ledger->rank) && !ledger->gone) {
            fake_stack(job, ledger->rank, "main", frames);
        }
    }
}

const RkVerdict *fake_judge(FakeJob *job)
{
    add_main_stacks(job);
    fake_rounds(job, 5);
    rk_verdict_free(job->report->verdict);
    job->report->verdict = rk_hang_watch_judge(job->watch, job->report);
    rk_hang_watch_list_waits(job->watch, job->report);
    return job->report->verdict;
}
