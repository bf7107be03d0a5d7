#include "support/fake_job.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/conclusion.h"

#include <stdlib.h>

#define ROUND_US (500 * G_TIME_SPAN_MILLISECOND)

// Sends the struct at @body through its JSON text, clears it, and returns what arrives.
static void *transmit(const RkSchema *schema, void *body, size_t *bytes)
{
    g_autoptr(json_t) json = rk_fields_to_json(schema->fields, body);
    *bytes += json_dumpb(json, NULL, 0, JSON_COMPACT);
    rk_schema_clear(schema, body);
    g_autoptr(GError) error = NULL;
    void *received = rk_schema_from_json(schema, json, &error);
    g_assert_no_error(error);
    return received;
}

static void ask_trackers(const RkLedgersRequest *request, const GPtrArray *nodes,
                         RkTakeLedgers take, void *taker, void *data)
{
    FakeJob *job = data;
    RK_FOREACH (RkLedgerTracker, tracker, nodes) {
        RkLedgersReply sent = rk_ledger_tracker_answer(tracker, request);
        RkLedgersReply *reply = transmit(&rk_ledgers_reply_schema, &sent, &job->ledger_bytes);
        job->n_ledger_replies++;
        take(tracker, reply, taker);
        rk_schema_free(&rk_ledgers_reply_schema, reply);
    }
}

FakeJob *fake_job_new(uint32_t size)
{
    FakeJob *job = g_new(FakeJob, 1);
    *job = (FakeJob){rk_rank_ledgers_new(),
                     rk_report_new(),
                     rk_hang_watch_new((RkLedgerSource){ask_trackers, job}),
                     .now_us = G_TIME_SPAN_HOUR,
                     .cpu_us_per_round = ROUND_US,
                     .ranks_per_node = 3,
                     .trackers =
                         g_ptr_array_new_with_free_func((GDestroyNotify)rk_ledger_tracker_free)};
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
    g_ptr_array_unref(job->trackers);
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

static RkNodeSummary take_node_round(FakeJob *job, uint32_t node)
{
    if (node == job->trackers->len) {
        g_ptr_array_add(job->trackers, rk_ledger_tracker_new());
    }
    g_autoptr(GPtrArray) round = rk_rank_ledgers_new();
    uint32_t first = node * job->ranks_per_node;
    for (uint32_t i = first; i < MIN(first + job->ranks_per_node, job->ledgers->len); i++) {
        RkRankLedger *ledger = job->ledgers->pdata[i], *copy = g_memdup2(ledger, sizeof *ledger);
        copy->cpu_us = ledger->cpu_us += job->cpu_us_per_round;
        for (size_t k = 0; k < rk_n_ledger_tables; k++) {
            GArray **table = &G_STRUCT_MEMBER(GArray *, copy, rk_ledger_tables[k].offset);
            *table = g_array_copy(*table);
        }
        g_assert_true(rk_rank_ledger_is_valid(copy));
        g_ptr_array_add(round, copy);
    }
    RkLedgerTracker *tracker = job->trackers->pdata[node];
    g_autoptr(GBytes) sent = rk_ledger_summary_pack(rk_ledger_tracker_add_round(
        tracker, round, (RkRoundTimes){job->now_us, job->now_us - ROUND_US}));
    job->summary_bytes += g_bytes_get_size(sent);
    return (RkNodeSummary){tracker, rk_ledger_summary_unpack(sent)};
}

void fake_rounds(FakeJob *job, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        job->now_us += ROUND_US;
        g_autoptr(GArray) summaries = g_array_new(false, false, sizeof(RkNodeSummary));
        for (uint32_t node = 0; node * job->ranks_per_node < job->ledgers->len; node++) {
            RkNodeSummary summary = take_node_round(job, node);
            g_array_append_val(summaries, summary);
        }
        rk_hang_watch_add_round(job->watch, summaries, job->now_us, false);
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
    return fake_conclude(job);
}

const RkVerdict *fake_conclude(FakeJob *job)
{
    RkWaitHistory history = rk_hang_watch_history(job->watch);
    rk_report_conclude(job->report, &history);
    const RkVerdict *verdict = job->report->verdict;
    rk_hang_watch_note_sample(job->watch, verdict && verdict->certainty == RK_CERTAINTY_PROVEN);
    return verdict;
}
