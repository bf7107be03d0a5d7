#include "front_end/render/group_text.h"

#include "common/base/duration.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/group_phrases.h"
#include "front_end/render/position_text.h"
#include "front_end/render/rank_text.h"
#include "front_end/verdict/group_judge.h"

enum {
    MAX_CLAUSES = 2,  // For one side of a sentence.
    MAX_DETAILS = 12, // Of different waits. The ranks behind them are then listed as one.
};

// The thread that enqueued the operation has gone on to another line.
static bool has_run_past(const RkJobGraph *job, const RkGroupWait *wait)
{
    const RkGroupThreads *threads = &job->group_waits->ranks[wait->rank].threads;
    const RkFrame *site = rk_group_wait_place(job->group_waits, wait);
    const RkFrame *place = threads->activity.place;
    if (site && place) {
        return site->file != place->file || site->line != place->line;
    }
    return place && threads->state < RK_HOST_IN_WORK && !threads->traceback;
}

static const char *name_call(const RkGroupThreads *threads, const RkGroupWait *wait)
{
    if (threads->state == RK_HOST_IN_GPU && !threads->activity.mpi) {
        return threads->gpu_call ? threads->gpu_call : "the GPU's driver";
    }
    return threads->activity.mpi ? threads->activity.mpi_call.name : rk_group_op_name(wait->op);
}

// Returns the phrase for a rank that waits in no operation.
static const char *say_end(const RkJobGraph *job, uint32_t rank)
{
    const RkGroupRank *entry = &job->group_waits->ranks[rank];
    const RkGroupThreads *threads = &entry->threads;
    const RkRankFacts *facts = &job->ranks[rank];
    if (threads->traceback) {
        return rk_text_intern_printf("raised \"%s\"", threads->traceback->exception);
    }
    if (rk_group_rank_has_left(job->group_waits, rank)) {
        return "left the job";
    }
    if (facts->stop || facts->hindrance == RK_HINDRANCE_HALTED ||
        facts->doubt == RK_DOUBT_STOPPED) {
        g_autoptr(RkRankSet) ranks = rk_rank_set_new_single(rank);
        g_autofree char *halt = rk_rank_text_halt(job, ranks);
        return rk_text_intern(halt);
    }
    if (threads->state == RK_HOST_UNREAD) {
        return entry->record                  ? "has no operation pending"
               : job->group_waits->has_stacks ? "is unread"
                                              : "has left no record";
    }
    if (threads->activity.mpi || threads->state == RK_HOST_IN_GPU) {
        return rk_text_intern_printf("%s in %s", facts->is_waiting ? "waits" : "is",
                                     threads->activity.mpi ? threads->activity.mpi_call.name
                                                           : name_call(threads, NULL));
    }
    bool is_plain_nccl =
        entry->record && entry->record->groups->len &&
        g_array_index(entry->record->groups, RkGroup, 0).gaps & RK_GROUP_GAP_COMPLETION;
    return threads->computes ? "computes"
           : is_plain_nccl   ? "is outside NCCL"
                             : "is outside torch.distributed";
}

// Returns the phrase, with its places, that a summary has for @rank.
static const char *say_briefly(const RkJobGraph *job, uint32_t rank)
{
    const RkGroupWaits *waits = job->group_waits;
    const RkGroupRank *entry = &waits->ranks[rank];
    const RkGroupWait *wait = rk_group_wait_of(waits, rank);
    const char *where = rk_group_say_place(job->ranks[rank].place);
    if (!wait) {
        return rk_text_intern_printf("%s%s", say_end(job, rank),
                                     rk_group_rank_has_left(waits, rank) ? "" : where);
    }
    const char *verb = entry->gave_up || job->report->failures->len ? "waited" : "waits";
    if (!has_run_past(job, wait)) {
        bool is_named = entry->threads.activity.mpi;
        return rk_text_intern_printf(
            "%s in %s%s", verb,
            is_named ? name_call(&entry->threads, wait) : rk_group_op_name(wait->op), where);
    }
    RkGroupCallFact fact = rk_group_wait_fact(waits, wait, NULL);
    const char *site = rk_group_say_site(&fact);
    const char *op = rk_text_intern_printf("%s%s%s", fact.call, *site ? " enqueued" : "", site);
    if (entry->threads.state < RK_HOST_IN_GPU || entry->threads.traceback) {
        return rk_text_intern_printf("%s for the %s", verb, op);
    }
    return rk_text_intern_printf("%s in %s%s for the %s", verb, name_call(&entry->threads, wait),
                                 where, op);
}

// Returns "rank 1 is here and ranks 0,2 are there".
static const char *say_ranks(const RkJobGraph *job, const RkRankSet *ranks)
{
    g_autoptr(RkLabels) phrases = rk_labels_new();
    g_autoptr(RkRankSet) rest = rk_rank_set_copy(ranks);
    RK_FOREACH_RANK (rank, ranks) {
        rk_labels_add_rank(phrases, rank, NULL, say_briefly(job, rank));
    }
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(phrases->items->len, MAX_CLAUSES); i++) {
        const RkLabel *label = phrases->items->pdata[i];
        g_string_append_printf(text, "%s%s %s", i ? " and " : "", rk_group_say_ranks(label->ranks),
                               rk_group_agree(label->ranks, label->text));
        rk_rank_set_remove_all(rest, label->ranks);
    }
    if (!rk_rank_set_is_empty(rest)) {
        g_string_append_printf(text, " (%s elsewhere)", rk_group_say_ranks(rest));
    }
    return rk_text_intern(text->str);
}

// Returns false, and says nothing, unless a rank has failed since the @odd ones have left.
static bool say_leavers(const RkJobGraph *job, const RkRankSet *odd, const RkRankSet *waiters,
                        GString *summary)
{
    RK_FOREACH_RANK (rank, odd) {
        if (!rk_group_rank_has_left(job->group_waits, rank)) {
            return false;
        }
    }
    RK_FOREACH_RANK (rank, waiters) {
        if (job->group_waits->ranks[rank].gave_up) {
            rk_append_sentence(summary, "%s left the job while rank %u still %s",
                               rk_group_say_ranks(odd), rank, say_briefly(job, rank));
            return true;
        }
    }
    return false;
}

static void say_worker(const RkJobGraph *job, const RkRankSet *ranks, GString *summary)
{
    uint32_t rank = rk_rank_set_next(ranks, 0);
    const RkGroupThreads *threads = &job->group_waits->ranks[rank].threads;
    if (threads->worker) {
        rk_append_sentence(summary, "rank %u waits for its DataLoader, whose worker is in %s%s",
                           rank, threads->worker->function, rk_group_say_place(threads->worker));
    } else if (threads->is_loading) {
        rk_append_sentence(summary, "rank %u is in its DataLoader", rank);
    }
}

static void say_waits(const RkJudgement *judgement, GString *summary)
{
    const RkJobGraph *job = judgement->job;
    const RkBlame *blame = judgement->blame;
    const RkRankSet *odd =
        rk_rank_set_is_empty(judgement->culprits) ? blame->ends : judgement->culprits;
    g_autoptr(RkRankSet) others = rk_rank_set_copy(blame->waiters);
    rk_rank_set_remove_all(others, odd);
    if (rk_rank_set_is_empty(odd) || rk_rank_set_is_empty(others) ||
        say_briefly(job, rk_rank_set_next(odd, 0)) ==
            say_briefly(job, rk_rank_set_next(others, 0))) {
        rk_rank_set_add_all(others, odd);
        rk_append_sentence(summary, "%s", say_ranks(job, others));
    } else if (!say_leavers(job, odd, others, summary)) {
        rk_append_sentence(summary, "%s, while %s", say_ranks(job, odd), say_ranks(job, others));
        say_worker(job, odd, summary);
    }
    if (judgement->kind == RK_VERDICT_IMBALANCE) {
        rk_append_sentence(summary, "nothing tells long work from an endless loop");
    } else if (judgement->kind == RK_VERDICT_UNDECIDED) {
        rk_append_sentence(summary, "nothing shows that these waits last");
    }
}

RkRankSet *rk_groups_list_waiting(const RkJudgement *judgement)
{
    const RkGroupWaits *waits = judgement->job->group_waits;
    RkRankSet *ranks = rk_rank_set_new();
    for (uint32_t rank = 0; rank < waits->size; rank++) {
        if (waits->ranks[rank].n_waits) {
            rk_rank_set_add(ranks, rank);
        }
    }
    return ranks;
}

// Says who waits for whom at this moment, if some ranks wait for others that are at work.
static void say_pace(const RkJudgement *judgement, GString *summary)
{
    const RkJobGraph *job = judgement->job;
    if (job->group_waits->has_stacks) {
        rk_append_sentence(summary, "the job makes progress: its ranks keep enqueueing operations");
    }
    g_autoptr(RkRankSet) waiting = rk_groups_list_waiting(judgement);
    g_autoptr(RkRankSet) waiters = rk_rank_set_new(), awaited = rk_rank_set_new();
    RK_FOREACH_RANK (rank, waiting) {
        const RkMeeting *meeting = rk_group_wait_of(job->group_waits, rank)->meeting;
        if (meeting && job->group_waits->ranks[rank].threads.state >= RK_HOST_IN_GPU &&
            !rk_rank_set_is_subset(meeting->lacking, waiting)) {
            rk_rank_set_add(waiters, rank);
            rk_rank_set_add_all(awaited, meeting->lacking);
        }
    }
    rk_rank_set_remove_all(awaited, waiting);
    if (!rk_rank_set_is_empty(waiters)) {
        rk_append_sentence(summary, "at this moment %s, while %s", say_ranks(job, awaited),
                           say_ranks(job, waiters));
        say_worker(job, awaited, summary);
    }
}

void rk_groups_summarise(const RkJudgement *judgement, GString *summary)
{
    (judgement->shape == RK_SHAPE_PACE ? say_pace : say_waits)(judgement, summary);
}

// Returns ", which lacks rank 1" or the like.
static const char *say_obstacle(const RkGroupWait *wait)
{
    const RkMeeting *meeting = wait->meeting;
    if (!meeting) {
        return wait->is_matched ? ", which has its match" : "";
    }
    if (rk_meeting_is_mismatch(meeting)) {
        return ", where the members' calls differ";
    }
    if (!rk_rank_set_is_empty(meeting->lacking)) {
        return rk_text_intern_printf(", which waits for %s", rk_group_say_ranks(meeting->lacking));
    }
    return rk_rank_set_is_empty(meeting->finished)
               ? ""
               : rk_text_intern_printf(", which %s %s completed",
                                       rk_group_say_ranks(meeting->finished),
                                       rk_agree(meeting->finished, "has", "have"));
}

typedef struct {
    RkRankSet *ranks;
    const char *phrase;
    const RkFrame *place;
} Line;

static void line_clear(gpointer line)
{
    rk_rank_set_free(((Line *)line)->ranks);
}

// Returns false if there are too many different lines to add this one.
static bool add_line(GArray *lines, uint32_t rank, const char *phrase, const RkFrame *place)
{
    RK_FOREACH_VALUE (Line, line, lines) {
        if (g_str_equal(line->phrase, phrase) &&
            (line->place == place ||
             (line->place && place && rk_frame_same_place(line->place, place)))) {
            rk_rank_set_add(line->ranks, rank);
            return true;
        }
    }
    if (lines->len < MAX_DETAILS) {
        g_array_append_vals(lines, &(Line){rk_rank_set_new_single(rank), phrase, place}, 1);
        return true;
    }
    return false;
}

static bool describe_wait(const RkJobGraph *job, const RkGroupWait *wait, GArray *lines)
{
    const RkGroupRank *entry = &job->group_waits->ranks[wait->rank];
    RkGroupCallFact fact = rk_group_wait_fact(job->group_waits, wait, NULL);
    const char *op = rk_text_intern_printf(
        "%s%s%s, %s%s", rk_group_say_call(&fact), fact.inside ? " inside " : "",
        fact.inside ? fact.inside : "", rk_group_say_position(&fact), say_obstacle(wait));
    const RkFrame *place = job->ranks[wait->rank].place;
    if (!has_run_past(job, wait)) {
        const char *verb = entry->gave_up ? "gave up on" : "waits in";
        return add_line(lines, wait->rank, rk_text_intern_printf("%s %s", verb, op), place);
    }
    const char *doing =
        entry->gave_up ? "gave up waiting"
        : entry->threads.state < RK_HOST_IN_GPU
            ? say_end(job, wait->rank)
            : rk_text_intern_printf("waits in %s", name_call(&entry->threads, wait));
    add_line(lines, wait->rank, doing, place);
    return add_line(lines, wait->rank, rk_text_intern_printf("enqueued %s", op),
                    rk_group_wait_place(job->group_waits, wait));
}

static bool describe_end(const RkJobGraph *job, uint32_t rank, GArray *lines)
{
    const RkGroupRank *entry = &job->group_waits->ranks[rank];
    const RkFrame *place = job->ranks[rank].place;
    bool has_left = rk_group_rank_has_left(job->group_waits, rank);
    bool is_added = add_line(lines, rank,
                             has_left && place && place != entry->threads.activity.place
                                 ? "left without making this call"
                                 : say_end(job, rank),
                             place);
    if (entry->threads.worker) {
        add_line(lines, rank, "has a DataLoader's worker here", entry->threads.worker);
    }
    const GArray *ops = entry->record ? entry->record->group_ops : NULL;
    if (ops && ops->len && (has_left || entry->threads.state == RK_HOST_UNREAD)) {
        const RkGroupOp *last = &g_array_index(ops, RkGroupOp, ops->len - 1);
        RkGroupCallFact fact = rk_group_call_fact_make(job->group_waits, rank, last, NULL);
        add_line(lines, rank,
                 rk_text_intern_printf("last enqueued %s, %s", rk_group_say_call(&fact),
                                       rk_group_say_position(&fact)),
                 rk_group_op_place(entry->record, last));
    }
    return is_added;
}

static bool is_for_mpi(const RkJobGraph *job, uint32_t rank, bool groups_explain)
{
    const RkRankLedger *ledger = rank < job->waits->size ? job->waits->ranks[rank].ledger : NULL;
    return rank >= job->group_waits->size || (ledger && rk_rank_ledger_call(ledger, 0)) ||
           (!groups_explain && !rk_group_wait_of(job->group_waits, rank));
}

static const char *say_time(const RkJudgement *judgement, const RkRankSet *ranks)
{
    int64_t idle_us = INT64_MAX;
    RK_FOREACH_RANK (rank, ranks) {
        const RkGroupRank *entry = &judgement->job->group_waits->ranks[rank];
        idle_us = MIN(idle_us, entry->n_waits && !entry->gave_up ? entry->idle_us : 0);
    }
    g_autofree char *time = idle_us >= G_TIME_SPAN_SECOND ? rk_duration_format(idle_us) : NULL;
    return time ? rk_text_intern_printf(" (%s)", time) : "";
}

void rk_groups_add_details(const RkJudgement *judgement, RkRankSet *ranks, RkVerdict *verdict)
{
    const RkJobGraph *job = judgement->job;
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(Line));
    g_array_set_clear_func(lines, line_clear);
    g_autoptr(RkRankSet) taken = rk_rank_set_new(), more = rk_rank_set_new();
    bool groups_explain = rk_groups_explain(judgement);
    for (uint32_t rank = 0; (rank = rk_rank_set_next(ranks, rank)) < job->group_waits->size;
         rank++) {
        const RkGroupWait *wait = rk_group_wait_of(job->group_waits, rank);
        if (is_for_mpi(job, rank, groups_explain)) {
            continue;
        }
        rk_rank_set_add(taken, rank);
        if (!(wait ? describe_wait(job, wait, lines) : describe_end(job, rank, lines))) {
            rk_rank_set_add(more, rank);
        }
    }
    RK_FOREACH_VALUE (const Line, line, lines) {
        const char *text = rk_text_intern_printf("%s%s", rk_group_agree(line->ranks, line->phrase),
                                                 say_time(judgement, line->ranks));
        rk_verdict_add_detail(verdict, line->ranks, text, line->place);
    }
    if (!rk_rank_set_is_empty(more)) {
        rk_verdict_add_detail(verdict, more, rk_group_agree(more, "stands elsewhere"), NULL);
    }
    rk_rank_set_remove_all(ranks, taken);
}
