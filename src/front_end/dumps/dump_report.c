#include "front_end/dumps/dump_report.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/dumps/dump_ages.h"
#include "front_end/dumps/dump_files.h"
#include "front_end/dumps/dump_groups.h"
#include "front_end/render/conclusion.h"
#include "front_end/render/dump_text.h"

// Returns the dumps by rank, with NULL for a rank that has none.
static GPtrArray *read_all(const GPtrArray *paths, GError **error)
{
    g_autoptr(GPtrArray) by_rank = rk_dump_files_by_rank(paths, error);
    if (!by_rank) {
        return NULL;
    }
    g_autoptr(RkDumpReader) reader = rk_dump_reader_new();
    g_autoptr(GPtrArray) dumps =
        g_ptr_array_new_with_free_func((GDestroyNotify)rk_flight_dump_free);
    uint32_t size = 0;
    for (uint32_t rank = 0; rank < by_rank->len; rank++) {
        const char *path = by_rank->pdata[rank];
        RkFlightDump *dump = path ? rk_dump_reader_read(reader, path, rank, error) : NULL;
        if (path && !dump) {
            return NULL;
        }
        g_ptr_array_add(dumps, dump);
        size = dump ? MAX(size, dump->least_size) : size;
    }
    g_ptr_array_set_size(dumps, (gint)size);
    return g_steal_pointer(&dumps);
}

// Every rank is a member of the default group.
static bool check_rank(const RkFlightDump *dump, GError **error)
{
    const RkDumpedGroup *world = rk_flight_dump_find_group(dump, rk_text_intern("0"));
    return !world || !world->members || rk_rank_set_contains(world->members, dump->record->rank) ||
           rk_fail(error, RK_ERROR_USAGE,
                   "%s is named as the dump of rank %u, but is of a job of %u ranks; end its name "
                   "with its rank",
                   dump->path, dump->record->rank, rk_rank_set_count(world->members));
}

static bool check_all(const GPtrArray *dumps, GError **error)
{
    const RkFlightDump *first = NULL;
    bool tells_anything = false;
    RK_FOREACH (const RkFlightDump, dump, dumps) {
        if (dump && !check_rank(dump, error)) {
            return false;
        }
        first = first ? first : dump;
        tells_anything |= dump && !dump->is_empty;
    }
    return tells_anything ||
           rk_fail(error, RK_ERROR_FORMAT,
                   "%s has no entries, nor has any other dump; run the job with "
                   "TORCH_FR_BUFFER_SIZE=2000 (before PyTorch 2.8, TORCH_NCCL_TRACE_BUFFER_SIZE), "
                   "and have the dumps include the collectives",
                   first ? first->path : "");
}

static void add_note(RkReport *report, const RkRankSet *ranks, const char *text)
{
    g_autoptr(RkRankSet) none = rk_rank_set_new();
    rk_labels_add(report->notes, ranks ? ranks : none, NULL, rk_text_intern(text));
}

static void leave_out(RkReport *report, GPtrArray *dumps, const RkRankSet *ranks, const char *why)
{
    RK_FOREACH_RANK (rank, ranks) {
        rk_flight_dump_free(g_steal_pointer(&dumps->pdata[rank]));
    }
    if (!rk_rank_set_is_empty(ranks)) {
        rk_labels_add_cause(report->unreached, ranks, RK_UNREACHED_ABSENT, why);
    }
}

static void note_missing(RkReport *report, GPtrArray *dumps)
{
    g_autoptr(RkRankSet) missing = rk_rank_set_new();
    for (uint32_t rank = 0; rank < dumps->len; rank++) {
        if (!dumps->pdata[rank]) {
            rk_rank_set_add(missing, rank);
        }
    }
    leave_out(report, dumps, missing,
              "there is no dump: the rank had died, could not write one, or left it on its host");
}

static void note_ages(RkReport *report, GPtrArray *dumps, const RkDumpAges *ages)
{
    leave_out(report, dumps, ages->of_earlier_run,
              "the dump is of an earlier run, and this one has left none");
    leave_out(report, dumps, ages->overtaken,
              "the dump is out of date: other ranks have since completed collectives with it");
    if (!rk_rank_set_is_empty(ages->early)) {
        add_note(report, ages->early,
                 "the dump was written before other ranks enqueued their next collective, and the "
                 "rank may have gone on");
    }
}

static void replace_verdict(RkReport *report, RkDumpFinding finding)
{
    g_autoptr(RkRankSet) read = rk_rank_set_new();
    RK_FOREACH (const RkRankLedger, record, report->group_records) {
        rk_rank_set_add(read, record->rank);
    }
    g_autoptr(RkVerdict) waits = report->verdict;
    report->verdict = rk_dumps_word(finding, waits, read);
    report->outcome = RK_OUTCOME_RUNNING;
}

// The judge takes each record to be final. But a healthy job can be asked for its dumps too. Calls
// that contradict each other are a mistake at whatever moment.
static void allow_for_time(RkReport *report, const GPtrArray *dumps, const RkDumpAges *ages)
{
    const RkVerdict *verdict = report->verdict;
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(verdict);
    RkDumpWaits waits = rk_dumps_rate_waits(dumps, !rk_rank_set_is_empty(ages->overtaken) ||
                                                       rk_rank_set_is_empty(culprits));
    bool is_mistake = verdict && verdict->kind == RK_VERDICT_DEADLOCK && verdict->cause &&
                      verdict->cause->kind != RK_CAUSE_CYCLE;
    if (!verdict && waits == RK_WAITS_NONE) {
        replace_verdict(report, RK_DUMPS_AT_REST);
    } else if (!is_mistake && waits == RK_WAITS_BRIEF) {
        replace_verdict(report, RK_DUMPS_IN_FLIGHT);
    } else if (!is_mistake && waits != RK_WAITS_FAILED && !rk_rank_set_is_empty(culprits) &&
               rk_rank_set_is_subset(culprits, ages->overtaken)) {
        replace_verdict(report, RK_DUMPS_INCOMPARABLE);
    }
}

RkReport *rk_report_from_dumps(const GPtrArray *paths, GError **error)
{
    g_autoptr(GPtrArray) dumps = read_all(paths, error);
    if (!dumps || !check_all(dumps, error)) {
        return NULL;
    }
    RkReport *report = rk_report_new();
    report->size = dumps->len;
    note_missing(report, dumps);
    if (rk_dumps_complete_groups(dumps)) {
        add_note(report, NULL,
                 "the dumps do not list a group's members, so a rank with no entry of the group "
                 "may be one too");
    }
    if (!rk_dumps_tell_size(dumps)) {
        add_note(report, NULL,
                 "the dumps do not tell the job's size, so there may be higher ranks that have "
                 "left none");
    }
    g_auto(RkDumpAges) ages = rk_dump_ages_find(dumps);
    note_ages(report, dumps, &ages);
    RK_FOREACH (RkFlightDump, dump, dumps) {
        if (dump) {
            dump->record->size = report->size;
            g_ptr_array_add(report->group_records, rk_rank_ledger_share(dump->record));
        }
    }
    rk_report_conclude(report, NULL);
    allow_for_time(report, dumps, &ages);
    return report;
}
