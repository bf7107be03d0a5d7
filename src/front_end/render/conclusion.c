#include "front_end/render/conclusion.h"
#include "common/model/group_records.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/chain_text.h"
#include "front_end/render/exception_text.h"
#include "front_end/render/failure_text.h"
#include "front_end/render/failure_verdict.h"
#include "front_end/render/judgement_text.h"
#include "front_end/render/position_text.h"
#include "front_end/render/rank_text.h"
#include "front_end/render/verdict_clues.h"
#include "front_end/verdict/failure_causes.h"
#include "front_end/verdict/from_exception.h"
#include "front_end/verdict/graph_lists.h"
#include "front_end/verdict/group_judge.h"
#include "front_end/verdict/group_symptoms.h"
#include "front_end/verdict/host_suspects.h"
#include "front_end/verdict/judge.h"
#include "front_end/verdict/list_waits.h"
#include "front_end/verdict/nccl_queues.h"
#include "front_end/verdict/plain_cause.h"
#include "front_end/verdict/thread_chains.h"

static void list_waits(const RkJudgement *judgement, RkReport *report)
{
    rk_list_pending(judgement->waits, report);
    rk_graph_list_waits(judgement->job, g_array_set_size(report->waits, 0));
}

// Returns who held up whom before the job was ended, or NULL. That is known only of a job that had
// stood still.
static RkVerdict *judge_before_end(RkReport *report, const RkWaitHistory *history, bool *has_proof)
{
    if (history->quiet_us < RK_STANDSTILL_US) {
        return NULL;
    }
    g_autoptr(RkJudgement) judgement = rk_judge(report, history);
    if (rk_rank_set_is_empty(judgement->culprits) || judgement->kind == RK_VERDICT_LOST_NODE) {
        return NULL;
    }
    *has_proof = judgement->has_proof;
    list_waits(judgement, report);
    return rk_judgement_word(judgement, false);
}

// Adds what @parties say of ranks other than @described.
static void add_other_details(RkVerdict *verdict, const GPtrArray *parties,
                              const RkRankSet *described)
{
    RK_FOREACH (const RkParty, detail, parties) {
        if (!rk_rank_set_is_subset(detail->ranks, described)) {
            rk_verdict_add_detail(verdict, detail->ranks, detail->text, &detail->place);
        }
    }
}

// For a @failure that is the consequence of the loss of other ranks.
static RkVerdict *word_loss(const RkReport *report, const RkRankSet *lost, const RkVerdict *failure)
{
    g_autoptr(GString) loss = g_string_new(NULL);
    const char *advice = rk_summarise_loss(report, lost, loss);
    RkVerdict *verdict = rk_verdict_new(RK_VERDICT_LOST_NODE, RK_CERTAINTY_LIKELY, "%s %s",
                                        loss->str, failure->summary);
    verdict->advice = rk_text_intern(advice);
    verdict->host = rk_hosts_find_common(report, lost);
    verdict->cause = rk_cause_new(RK_CAUSE_LOST_NODE, RK_CERTAINTY_LIKELY, &rk_plain_cause_schema,
                                  &(RkPlainCause){(RkRankSet *)lost, .host = verdict->host});
    rk_verdict_add_culprit(verdict, lost, NULL);
    rk_verdict_add_detail(verdict, lost, rk_agree(lost, "is unreached", "are unreached"), NULL);
    add_other_details(verdict, failure->details, lost);
    return verdict;
}

// For a @failure that only says that a peer has gone.
static RkVerdict *word_leavers(const RkReport *report, const RkRankSet *leavers,
                               const RkVerdict *failure)
{
    const RkStack *traceback = rk_report_find_exception(report);
    RkActivity activity = rk_stack_activity(traceback);
    g_autofree char *who = rk_rank_set_describe(leavers), *where = rk_place_phrase(activity.place);
    RkVerdict *verdict = rk_verdict_new(
        RK_VERDICT_EXIT, RK_CERTAINTY_LIKELY, "%s left the job while rank %u still waited in %s%s.",
        who, rk_rank_set_next(traceback->ranks, 0), activity.mpi_call.name, where);
    verdict->advice = rk_text_intern("Every rank must make the same calls. Look for a branch, or a "
                                     "data set that gives one rank fewer batches.");
    verdict->cause = rk_cause_new(RK_CAUSE_LEFT_JOB, RK_CERTAINTY_LIKELY, &rk_plain_cause_schema,
                                  &(RkPlainCause){(RkRankSet *)leavers, traceback->ranks});
    // These ranks have exited, so they are shown at the call that they failed to make.
    rk_verdict_add_culprit(verdict, leavers, activity.place);
    rk_verdict_add_detail(verdict, leavers, "left without making this call", activity.place);
    add_other_details(verdict, failure->details, leavers);
    return verdict;
}

// For a @failure that only says that the @absent ranks did not come to make a group.
static RkVerdict *word_absent(const RkReport *report, RkRankSet *absent, const RkVerdict *failure)
{
    const RkStack *traceback = rk_report_find_exception(report);
    RkActivity activity = rk_stack_activity(traceback);
    g_autofree char *who = rk_rank_set_describe(absent);
    g_autofree char *where = rk_place_phrase(activity.place ? activity.place : &(RkFrame){0});
    RkVerdict *verdict = rk_verdict_new(
        RK_VERDICT_STALL, RK_CERTAINTY_LIKELY, "%s did not come to %s%s, where rank %u timed out.",
        who, activity.mpi_call.name, where, rk_rank_set_next(traceback->ranks, 0));
    verdict->cause = rk_cause_new(RK_CAUSE_ABSENT_RANK, RK_CERTAINTY_LIKELY, &rk_plain_cause_schema,
                                  &(RkPlainCause){absent, traceback->ranks});
    RK_FOREACH (const RkParty, detail, failure->details) {
        g_autoptr(RkRankSet) ranks = rk_rank_set_copy(detail->ranks);
        rk_rank_set_keep(ranks, absent);
        if (!rk_rank_set_is_empty(ranks)) {
            rk_verdict_add_culprit(verdict, ranks, &detail->place);
            rk_verdict_add_detail(verdict, detail->ranks, detail->text, &detail->place);
        }
    }
    add_other_details(verdict, failure->details, absent);
    return verdict;
}

// Takes @failure, and returns a verdict that also says that all its culprits run on @host.
static RkVerdict *word_with_host(RkVerdict *failure, const char *host, bool is_suspect)
{
    g_autoptr(GString) summary = g_string_new(failure->summary);
    rk_summarise_host(host, is_suspect, summary);
    failure->summary = rk_text_intern(summary->str);
    failure->host = is_suspect ? host : NULL;
    return failure;
}

// For failures that only follow from what other ranks did. Returns NULL if that is not known.
static RkVerdict *judge_symptoms(RkReport *report)
{
    const RkWaitHistory unwatched = {0};
    g_autoptr(RkJudgement) judgement = rk_judge(report, &unwatched);
    if (!rk_groups_explain(judgement) || judgement->exception ||
        judgement->kind == RK_VERDICT_LOST_NODE) {
        return NULL;
    }
    RkVerdict *verdict = rk_judgement_word(judgement, true);
    const RkFailure *first = &g_array_index(report->failures, RkFailure, 0);
    g_autoptr(RkRankSet) ranks = rk_rank_set_new_single(first->rank);
    verdict->kind = verdict->cause->kind == RK_CAUSE_LEFT_JOB ? RK_VERDICT_EXIT : verdict->kind;
    verdict->summary = rk_text_intern_printf("%s The failure of rank %u is only the consequence.",
                                             verdict->summary, first->rank);
    rk_verdict_add_detail(verdict, ranks, first->text, judgement->job->ranks[first->rank].place);
    list_waits(judgement, report);
    return verdict;
}

static RkVerdict *judge_failure(RkReport *report, const RkWaitHistory *history)
{
    bool has_proof = false;
    bool is_ended = g_array_index(report->failures, RkFailure, 0).kind == RK_VERDICT_TERMINATED;
    g_autoptr(RkVerdict) waits = is_ended ? judge_before_end(report, history, &has_proof) : NULL;
    g_autoptr(RkVerdict) failure = rk_verdict_from_failure(report, waits);
    if (waits && !failure->cause) {
        failure->cause = rk_cause_copy(waits->cause);
    }
    g_autoptr(RkRankSet) lost =
        rk_hosts_find_losses_behind(report, failure->kind, failure->culprits->len > 0);
    if (!has_proof && !rk_rank_set_is_empty(lost)) {
        return word_loss(report, lost, failure);
    }
    g_autoptr(RkRankSet) leavers = rk_report_find_leavers(report);
    if (!rk_rank_set_is_empty(leavers)) {
        return word_leavers(report, leavers, failure);
    }
    g_autoptr(RkRankSet) absent = rk_report_find_absent_from_setup(report);
    if (!rk_rank_set_is_empty(absent)) {
        return word_absent(report, absent, failure);
    }
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(failure);
    const char *host = rk_hosts_find_suspect(report, culprits);
    return host ? word_with_host(g_steal_pointer(&failure), host, !has_proof)
                : g_steal_pointer(&failure);
}

static RkJobOutcome outcome_of(const RkFailure *first)
{
    bool is_exit =
        first->kind == RK_VERDICT_EXIT || (first->kind == RK_VERDICT_EXCEPTION && !first->signal);
    return rk_failure_is_kill(first) ? RK_OUTCOME_KILLED
           : is_exit                 ? RK_OUTCOME_EXIT
                                     : RK_OUTCOME_CRASH;
}

void rk_report_conclude(RkReport *report, const RkWaitHistory *history)
{
    static const RkWaitHistory unwatched = {0};
    history = history ? history : &unwatched;
    g_clear_pointer(&report->verdict, rk_verdict_free);
    rk_nccl_queues_run(report->group_records);
    rk_group_records_share_members(report->group_records);
    rk_report_find_chains(report);
    if (report->failures->len > 0) {
        bool are_symptoms = rk_failures_weed_symptoms(report);
        rk_failures_find_causes(report);
        RK_FOREACH_VALUE (RkFailure, failure, report->failures) {
            rk_failure_word(failure);
        }
        rk_report_sort(report);
        report->verdict = are_symptoms ? judge_symptoms(report) : NULL;
        report->verdict = report->verdict ? report->verdict : judge_failure(report, history);
        rk_report_cite_dead_worker(report);
        report->outcome = outcome_of(&g_array_index(report->failures, RkFailure, 0));
        rk_verdict_add_clues(report, history->ranks, history->size);
        rk_report_cite_dead_threads(report);
        return;
    }
    rk_report_sort(report);
    g_autoptr(RkJudgement) judgement = rk_judge(report, history);
    report->verdict = rk_judgement_word(judgement, true);
    rk_report_cite_dead_worker(report);
    report->outcome = judgement->hangs ? RK_OUTCOME_HANG : RK_OUTCOME_RUNNING;
    rk_verdict_add_clues(report, history->ranks, history->size);
    rk_report_cite_dead_threads(report);
    if (history->size > 0 || report->group_records->len > 0) {
        list_waits(judgement, report);
    }
}

void rk_report_add_later_failure(RkReport *report, const RkFailure *failure)
{
    RK_FOREACH_VALUE (const RkFailure, known, report->failures) {
        if (known->rank == failure->rank && !rk_failure_is_kill(known)) {
            return;
        }
    }
    RkFailure worded = *failure;
    rk_failure_word(&worded);
    g_array_append_val(report->failures, worded);
    g_autoptr(RkRankSet) ranks = rk_rank_set_new_single(failure->rank);
    g_autofree char *text = g_strdup_printf("died of %s afterwards", failure->signal);
    rk_verdict_add_detail(report->verdict, ranks, text, NULL);
}
