/* messages.c: what an agent and the front end send each other. */
#include "fuzz.h"

#include "common/base/scoped.h"
#include "common/model/group_records.h"
#include "common/model/ledger_pack.h"
#include "common/model/rank_ledger.h"
#include "common/model/shape.h"
#include "common/net/wire.h"
#include "common/protocol/debug_messages.h"
#include "common/protocol/stacks_request.h"
#include "front_end/render/answer_text.h"
#include "front_end/render/conclusion.h"
#include "front_end/verdict/hang_watch.h"
#include "node/watch/ledger_tracker.h"

static void ask_tracker(const RkLedgersRequest *request, const GPtrArray *nodes, RkTakeLedgers take,
                        void *taker, void *data G_GNUC_UNUSED)
{
    RK_FOREACH (RkLedgerTracker, tracker, nodes) {
        RkLedgersReply reply = rk_ledger_tracker_answer(tracker, request);
        take(tracker, &reply, taker);
        rk_schema_clear(&rk_ledgers_reply_schema, &reply);
    }
}

void fuzz_judge(GPtrArray *round)
{
    g_autoptr(RkHangWatch) watch = rk_hang_watch_new((RkLedgerSource){ask_tracker});
    g_autoptr(RkLedgerTracker) tracker = rk_ledger_tracker_new();
    g_autoptr(RkReport) report = rk_report_new();
    for (int64_t second = 1; second <= 3; second++) {
        RkRoundTimes times = {second * G_TIME_SPAN_SECOND, (second - 1) * G_TIME_SPAN_SECOND};
        RkNodeSummary summary = {tracker, rk_ledger_tracker_add_round(tracker, round, times)};
        g_autoptr(GArray) summaries = g_array_new(false, false, sizeof summary);
        rk_hang_watch_add_round(watch, g_array_append_val(summaries, summary), times.start_us,
                                false);
    }
    RkWaitHistory history = rk_hang_watch_history(watch);
    rk_report_conclude(report, &history);
}

static void judge(const json_t *ledgers)
{
    g_autoptr(GPtrArray) round = rk_rank_ledgers_new();
    for (size_t i = 0; i < json_array_size(ledgers); i++) {
        g_autoptr(RkRankLedger) ledger = rk_rank_ledger_from_json(json_array_get(ledgers, i), NULL);
        if (ledger && ledger->size <= FUZZ_MAX_RANKS) {
            g_ptr_array_add(round, g_steal_pointer(&ledger));
        }
    }
    fuzz_judge(round);
}

void fuzz_messages(const char *text, size_t size)
{
    g_autoptr(GBytes) frame = g_bytes_new_static(text, size);
    g_autoptr(json_t) message = rk_wire_decode(frame);
    if (!message) {
        g_autoptr(GPtrArray) records = rk_rank_ledgers_new();
        rk_group_records_unpack(frame, records);
        G_GNUC_UNUSED g_autoptr(GArray) states = rk_ledgers_unpack(frame);
        return;
    }
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_answers_add_json(answers, json_object_get(message, "results"), NULL);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        g_free(rk_answer_describe(answer));
    }
    g_autoptr(RkMessage) envelope = rk_message_from_json(message);
    if (envelope) {
        rk_message_as(envelope, &rk_rank_events_schema);
    }
    G_GNUC_UNUSED g_autoptr(RkStacksRequest) request = rk_stacks_request_from_json(message, NULL);
    G_GNUC_UNUSED g_autoptr(RkShape) shape = rk_schema_from_json(&rk_shape_schema, message, NULL);
    judge(json_object_get(message, "ledgers"));
    RkLedgersReply *reply = rk_schema_from_json(&rk_ledgers_reply_schema, message, NULL);
    G_GNUC_UNUSED g_autoptr(GArray) states =
        reply && reply->states ? rk_ledgers_unpack(reply->states) : NULL;
    rk_schema_free(&rk_ledgers_reply_schema, reply);
}
