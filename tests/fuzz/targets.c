/* targets.c: libFuzzer's way into each of Rankle's parsers. $RANKLE_FUZZ names one; scripts/fuzz
 * runs them. */
#include "common/base/host_list.h"
#include "common/base/scoped.h"
#include "common/model/rank_ledger.h"
#include "common/net/wire.h"
#include "common/protocol/stacks_request.h"
#include "front_end/commands/interpreter.h"
#include "front_end/compare/layout.h"

#include "common/model/ledger_pack.h"
#include "common/protocol/debug_messages.h"
#include "front_end/dumps/dump_report.h"
#include "front_end/render/answer_text.h"
#include "front_end/render/conclusion.h"
#include "front_end/replay/log_file.h"
#include "front_end/verdict/hang_watch.h"
#include "node/checkers/log_folder.h"
#include "node/gdb/mi.h"
#include "node/gdb/types.h"
#include "node/runtimes/device_stacks.h"
#include "node/runtimes/python_code.h"
#include "node/symbols/statement.h"
#include "node/target/core_file.h"
#include "node/watch/ledger_tracker.h"

#include <string.h>

// In the current folder, which is the fuzzer's own.
#define FOLDER "input"
#define FILE_NAME FOLDER "/rank0"

enum {
    MAX_JUDGED_RANKS = 4096, // A larger job takes only longer.
};

static void fuzz_mi(const char *text, size_t size G_GNUC_UNUSED)
{
    RkMiRecord record;
    if (rk_mi_parse(text, &record)) {
        json_decref(record.values);
    }
}

// What is written of a set or a list of hosts must read back as the same.
static void fuzz_words(const char *text, size_t size G_GNUC_UNUSED)
{
    g_autoptr(RkRankSet) set = rk_rank_set_parse(text, MAX_JUDGED_RANKS * 16, NULL);
    g_autofree char *written = set ? rk_rank_set_format(set) : NULL;
    g_autoptr(RkRankSet) again = set ? rk_rank_set_parse(written, RK_MAX_RANKS, NULL) : NULL;
    g_assert_true(!set || (again && rk_rank_set_equal(set, again)));
    g_autoptr(GPtrArray) hosts = rk_host_list_parse(text, NULL);
    g_autofree char *list = hosts ? rk_host_list_format(hosts, SIZE_MAX) : NULL;
    g_autoptr(GPtrArray) same = hosts ? rk_host_list_parse(list, NULL) : NULL;
    g_assert_true(!hosts || (same && same->len == hosts->len));
    rk_layout_parse(text, &(RkLayout){0}, NULL);
}

// On a job that has ended, and without the commands that run programs or read files.
static void fuzz_commands(const char *text, size_t size G_GNUC_UNUSED)
{
    g_autoptr(RkSession) debugger = rk_session_new(&(RkSessionOptions){0});
    RkApp *app = rk_app_new("a");
    g_autoptr(RkRankSet) ranks = rk_rank_set_parse("0-7", app->size = 8, NULL);
    g_ptr_array_add(debugger->apps, app);
    app->session = debugger;
    rk_answers_add(app->states,
                   &(RkAnswer){ranks, app->name, .schema = &rk_state_change_schema,
                               .body = &(RkStateChange){RK_ENDED, .end = &(RkEnd){0}}});
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (g_regex_match_simple("^(focus|defset|viewset|print|display|undisplay|t?break|trace|"
                                 "watch|condition|ignore|delete|compare|"
                                 "decomposition|dimension|distribute|proc_grid|dim_order|build|"
                                 "assert|end|gpu|frame|info|set|help)( |$)",
                                 *line, G_REGEX_RAW, 0)) {
            RkReply reply = rk_session_run_line(debugger, NULL, *line, false);
            rk_reply_clear(&reply);
        }
    }
}

// What gdb prints of a type, and a line of source.
static void fuzz_values(const char *text, size_t size G_GNUC_UNUSED)
{
    rk_type_parse(text, false);
    rk_type_parse(text, true);
    for (const char *const *file = (const char *[]){"a.cpp", "a.f90", "a.py", NULL}; *file;
         file++) {
        RkStatement statement = rk_statement_read(text, *file, 2, false);
        rk_statement_clear(&statement);
    }
}

static void render(const RkReport *report)
{
    for (const char *const *name =
             (const char *[]){"text", "json", "dot", "folded", "html", "sarif", NULL};
         report && *name; name++) {
        g_free(rk_format_find(*name, NULL)->render(report, &(RkRenderOptions){.width = 80}));
    }
}

static void fuzz_reports(const char *text, size_t size)
{
    g_autoptr(json_t) json = json_loadb(text, size, 0, NULL);
    g_autoptr(RkReport) report = json ? rk_report_from_json(json, NULL) : NULL;
    render(report);
}

static void ask_tracker(const RkLedgersRequest *request, const GPtrArray *nodes, RkTakeLedgers take,
                        void *taker, void *data G_GNUC_UNUSED)
{
    RK_FOREACH (RkLedgerTracker, tracker, nodes) {
        RkLedgersReply reply = rk_ledger_tracker_answer(tracker, request);
        take(tracker, &reply, taker);
        rk_schema_clear(&rk_ledgers_reply_schema, &reply);
    }
}

static void judge(const json_t *ledgers)
{
    g_autoptr(GPtrArray) round = rk_rank_ledgers_new();
    for (size_t i = 0; i < json_array_size(ledgers); i++) {
        g_autoptr(RkRankLedger) ledger = rk_rank_ledger_from_json(json_array_get(ledgers, i), NULL);
        if (ledger && ledger->size <= MAX_JUDGED_RANKS) {
            g_ptr_array_add(round, g_steal_pointer(&ledger));
        }
    }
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

static void fuzz_messages(const char *text, size_t size)
{
    g_autoptr(GBytes) frame = g_bytes_new_static(text, size);
    g_autoptr(json_t) message = rk_wire_decode(frame);
    if (!message) {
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

static void save(const char *bytes, size_t size)
{
    g_assert_no_errno(g_mkdir_with_parents(FOLDER, 0700));
    g_assert_true(g_file_set_contents_full(FILE_NAME, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE,
                                           0600, NULL));
}

static void fuzz_cores(const char *bytes, size_t size)
{
    save(bytes, size);
    G_GNUC_UNUSED g_autoptr(RkCore) core = rk_core_open(FILE_NAME, NULL);
}

static void fuzz_dumps(const char *bytes, size_t size)
{
    save(bytes, size);
    g_autoptr(RkCudaDump) dump = rk_cuda_dump_open(FILE_NAME, NULL);
    if (dump) {
        RkDeviceStacks stacks = rk_device_stacks_read(dump);
        rk_device_stacks_clear(&stacks);
    }
}

static void fuzz_python(const char *bytes, size_t size)
{
    g_autoptr(GBytes) table = g_bytes_new(bytes, size);
    for (int64_t offset = -2; offset < 1 << 20; offset = 8 * offset + 16) {
        for (uint32_t minor = 8; minor <= 15; minor++) {
            rk_python_find_line(minor, table, size % 2 ? INT32_MAX : 1, offset);
        }
        rk_python_find_handler_depth(table, offset);
    }
}

static void fuzz_logs(const char *bytes, size_t size)
{
    save(bytes, size);
    g_autoptr(GString) rules = g_string_new(NULL);
    g_autoptr(RkReport) report = rk_log_folder_merge(FOLDER, NULL, rules, NULL);
    render(report);
}

// The same dump stands for two ranks, beside one that has left none.
static void fuzz_pickles(const char *bytes, size_t size)
{
    save(bytes, size);
    (void)!symlink("rank0", FOLDER "/rank2");
    g_autoptr(GPtrArray) paths = RK_LIST(FILE_NAME, FOLDER "/rank2");
    g_autoptr(RkReport) report = rk_report_from_dumps(paths, NULL);
    render(report && report->size <= MAX_JUDGED_RANKS ? report : NULL);
}

// A change to the input would only fail a checksum, so those are made to fit.
static void fuzz_replays(const char *bytes, size_t size)
{
    g_autofree char *log = g_malloc0(size + RK_LOG_FIRST_RECORD);
    RkLogHeader *header = memcpy(log, bytes, size);
    header->checksum = rk_log_checksum(0, header, offsetof(RkLogHeader, checksum));
    header->length = rk_log_seal_length(header->length & RK_LOG_LENGTH_MASK);
    for (size_t at = RK_LOG_FIRST_RECORD; at + sizeof(RkLogRecord) <= size;) {
        RkLogRecord *record = (RkLogRecord *)(log + at);
        if (record->size > size - at - sizeof *record) {
            break;
        }
        record->checksum = rk_log_record_checksum(at, record->type, record + 1, record->size);
        at += rk_log_record_span(record->size);
    }
    (void)unlink(FILE_NAME);
    save(log, size);
    G_GNUC_UNUSED g_autoptr(RkLogFile) file = rk_log_file_open(FILE_NAME, UINT64_MAX, NULL);
}

static const struct {
    const char *name;
    void (*run)(const char *bytes, size_t size);
} targets[] = {
    {"mi", fuzz_mi},         {"words", fuzz_words},     {"commands", fuzz_commands},
    {"values", fuzz_values}, {"reports", fuzz_reports}, {"messages", fuzz_messages},
    {"cores", fuzz_cores},   {"dumps", fuzz_dumps},     {"python", fuzz_python},
    {"logs", fuzz_logs},     {"pickles", fuzz_pickles}, {"replays", fuzz_replays},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) text = g_string_new_len((const char *)data, (gssize)size);
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        if (g_strcmp0(targets[i].name, g_getenv("RANKLE_FUZZ")) == 0) {
            targets[i].run(text->str, size);
            return 0;
        }
    }
    g_error("set RANKLE_FUZZ to the name of a target");
}
