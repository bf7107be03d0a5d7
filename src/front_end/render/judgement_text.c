#include "front_end/render/judgement_text.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/cause_text.h"
#include "front_end/render/chain_text.h"
#include "front_end/render/group_text.h"
#include "front_end/render/guess_text.h"
#include "front_end/render/position_text.h"
#include "front_end/render/rank_text.h"
#include "front_end/render/wait_text.h"
#include "front_end/verdict/from_exception.h"
#include "front_end/verdict/group_judge.h"
#include "front_end/verdict/stack_fork.h"

typedef struct {
    const RkJudgement *judgement;
    const RkReport *report;
    RkVerdict *verdict;
    GString *summary;
    const char *advice;
    RkRankSet *described; // The ranks that need no further detail.
} Words;

static void advise(Words *words, const char *advice)
{
    words->advice = words->advice ? words->advice : advice;
}

const char *rk_summarise_loss(const RkReport *report, const RkRankSet *lost, GString *summary)
{
    const RkLabel *first = rk_labels_find(report->unreached, rk_rank_set_next(lost, 0));
    g_autofree char *who = rk_rank_set_describe(lost);
    rk_append_sentence(
        summary, "%s %s unreached: %s%s", who, rk_agree(lost, "is", "are"), first->text,
        rk_rank_set_equal(lost, first->ranks) ? "" : ", and other nodes are lost too");
    return first->cause == RK_UNREACHED_LOST_NODE
               ? "Ranks wait for ever for those on a node that is down or cut off. Check the node, "
                 "and keep the job off it."
               : "The node answered, so its ranks may still run. The OOM killer or a user may have "
                 "ended the agent; `rankle stacks` starts a new one.";
}

void rk_summarise_host(const char *host, bool is_suspect, GString *summary)
{
    rk_append_sentence(summary, "all the odd ranks run on %s%s", host,
                       is_suspect ? ", so that node is the suspect" : "");
}

static void word_loss(Words *words)
{
    const RkRankSet *lost = words->judgement->culprits;
    advise(words, rk_summarise_loss(words->report, lost, words->summary));
    rk_verdict_add_culprit(words->verdict, lost, NULL);
    rk_verdict_add_detail(words->verdict, lost, rk_agree(lost, "is unreached", "are unreached"),
                          NULL);
    rk_rank_set_add_all(words->described, lost);
}

static void word_exception(Words *words)
{
    const RkStack *traceback = words->judgement->exception;
    RkFailure failure = rk_failure_from_exception(traceback);
    const RkFrame *place = rk_stack_activity(traceback).place;
    g_autofree char *where = rk_place_phrase(place ? place : &(RkFrame){0});
    const RkJobGraph *job = words->judgement->job;
    bool is_stopped = failure.rank < job->size && job->ranks[failure.rank].stop;
    rk_append_sentence(words->summary, "rank %u %s%s, and %s", failure.rank, failure.text, where,
                       is_stopped ? "is stopped" : "has not ended");
    if (!is_stopped) {
        advise(words,
               "Python ends only once its threads and exit handlers have, and MPI_Finalize is "
               "one of those. `python -m mpi4py` aborts the job instead.");
    }
    rk_verdict_add_culprit(words->verdict, traceback->ranks, place);
    rk_verdict_add_detail(words->verdict, traceback->ranks, failure.text, place);
    rk_rank_set_add_all(words->described, traceback->ranks);
}

static void add_details(Words *words, const RkRankSet *ranks, bool are_culprits)
{
    g_autoptr(RkRankSet) rest = rk_rank_set_copy(ranks);
    rk_rank_set_remove_all(rest, words->described);
    rk_rank_set_add_all(words->described, rest);
    if (words->judgement->roles) {
        rk_guess_add_details(words->judgement, rest, are_culprits, words->verdict);
    } else {
        rk_groups_add_details(words->judgement, rest, words->verdict);
        rk_waits_add_details(words->judgement, rest, words->verdict);
    }
}

// A culprit that waits in no call for other ranks stands where its chain ends.
static void add_culprits(Words *words)
{
    const RkJudgement *judgement = words->judgement;
    g_autoptr(RkRankSet) rest = rk_rank_set_copy(judgement->culprits);
    RK_FOREACH_VALUE (const RkChainEvidence, evidence, judgement->chains) {
        g_autoptr(RkRankSet) ranks = rk_rank_set_copy(evidence->ranks);
        rk_rank_set_keep(ranks, rest);
        if (judgement->shape == RK_SHAPE_KNOWN_WAITS && judgement->shape_matters) {
            rk_rank_set_remove_all(ranks, judgement->blame->waiters);
        }
        if (!rk_rank_set_is_empty(ranks)) {
            rk_verdict_add_culprit(words->verdict, ranks, rk_chain_find_place(evidence->chain));
            rk_rank_set_remove_all(rest, ranks);
            rk_rank_set_add_all(words->described, ranks);
        }
    }
    g_autoptr(GPtrArray) groups = rk_job_graph_group_by_place(judgement->job, rest);
    RK_FOREACH (const RkRankSet, group, groups) {
        rk_verdict_add_culprit(words->verdict, group,
                               judgement->job->ranks[rk_rank_set_next(group, 0)].place);
    }
    add_details(words, rest, true);
}

static void word_cause(Words *words)
{
    const RkJudgement *judgement = words->judgement;
    g_autoptr(GString) sentence = g_string_new(NULL);
    RkCauseWords cause = {sentence, NULL, words->verdict};
    rk_cause_word(judgement->cause, &cause);
    if (sentence->len) {
        rk_append_sentence(words->summary, "%s", sentence->str);
    }
    // A rank that is merely slow has made no mistake.
    if (judgement->cause->kind != RK_CAUSE_SKIPPED_COLLECTIVE ||
        judgement->kind == RK_VERDICT_DEADLOCK) {
        advise(words, cause.advice);
    }
}

// Says how far the verdict's certainty reaches.
static void word_limits(Words *words)
{
    const RkJudgement *judgement = words->judgement;
    const RkBlame *blame = judgement->blame;
    if (judgement->has_proof && judgement->cause->certainty != RK_CERTAINTY_PROVEN &&
        !rk_rank_set_is_empty(judgement->culprits)) {
        g_autofree char *who = rk_rank_set_describe(judgement->culprits);
        rk_append_sentence(
            words->summary, "the deadlock is proven; that %s %s to blame is inferred%s", who,
            rk_agree(judgement->culprits, "is", "are"),
            judgement->cause->kind == RK_CAUSE_CYCLE ? ", since the fewest ranks stand there" : "");
    }
    if (judgement->has_proof || judgement->shape != RK_SHAPE_KNOWN_WAITS ||
        !judgement->shape_matters) {
        return;
    }
    if (!rk_rank_set_is_empty(judgement->stuck)) {
        rk_append_sentence(words->summary,
                           "the ranks have not yet run for long enough to prove it");
    } else if (rk_rank_set_is_empty(blame->ends) && judgement->doubt.doubt != RK_DOUBT_UNWATCHED &&
               (!words->report->failures->len || !rk_groups_explain(judgement))) {
        g_autofree char *doubt = rk_rank_text_doubt(&judgement->doubt);
        rk_append_sentence(
            words->summary, "%s: %s",
            rk_groups_explain(judgement) ? "the job may yet go on" : "this may yet resolve", doubt);
    }
}

static void word_shape(Words *words)
{
    if (rk_groups_explain(words->judgement)) {
        rk_groups_summarise(words->judgement, words->summary);
    } else if (words->judgement->shape == RK_SHAPE_KNOWN_WAITS) {
        rk_waits_summarise(words->judgement, words->summary);
    } else {
        rk_guess_summarise(words->judgement, words->summary);
    }
}

static void word_fault(Words *words)
{
    const RkJudgement *judgement = words->judgement;
    const RkParty *first = words->verdict->culprits->pdata[0];
    g_autofree char *who = rk_rank_set_describe(judgement->culprits);
    g_autofree char *state = rk_rank_text_halt(judgement->job, judgement->culprits);
    g_autofree char *where = rk_place_phrase(&first->place);
    rk_append_sentence(words->summary, "%s %s%s", who, state,
                       words->verdict->culprits->len == 1 ? where : "");
}

static const char *advise_on_shape(const RkJudgement *judgement, const RkReport *report)
{
    if (judgement->shape == RK_SHAPE_STANDSTILL) {
        return "If this job is just slow, give it a longer --hang-after.";
    }
    bool is_one_look = judgement->roles
                           ? judgement->shape != RK_SHAPE_NONE
                           : rk_groups_explain(judgement) && !judgement->hangs &&
                                 judgement->shape != RK_SHAPE_PACE &&
                                 !judgement->job->history->size && !report->failures->len;
    return is_one_look && !judgement->job->history->stops && report->samples == 1 &&
                   report->hosts->items->len > 0
               ? "One look cannot tell a hang from a slow moment; --samples 5 shows which ranks "
                 "move."
               : NULL;
}

static void add_other_details(Words *words)
{
    const RkJudgement *judgement = words->judgement;
    if (judgement->roles) {
        add_details(words, judgement->roles->read, false);
    } else {
        add_details(words, judgement->blame->ends, false);
        add_details(words, judgement->blame->waiters, false);
        g_autoptr(RkRankSet) behind = rk_groups_list_waiting(judgement);
        add_details(words, behind, false);
    }
}

static bool is_cited(const RkVerdict *verdict, const RkFrame *line)
{
    RK_FOREACH (const RkParty, detail, verdict->details) {
        if (rk_frame_same_place(&detail->place, line)) {
            return true;
        }
    }
    return false;
}

static void add_fork(Words *words)
{
    RkStackFork sides[2];
    if (!rk_stack_fork_find(words->report, words->judgement->culprits, sides)) {
        return;
    }
    for (int i = 0; i < 2; i++) {
        if (sides[i].line && !is_cited(words->verdict, sides[i].line)) {
            g_autofree char *text = g_strdup_printf("came to %s from here", sides[i].call);
            rk_verdict_add_detail(words->verdict, sides[i].ranks, text, sides[i].line);
        }
        rk_rank_set_free(sides[i].ranks);
    }
}

RkVerdict *rk_judgement_word(const RkJudgement *judgement, bool with_host)
{
    if (!judgement->kind) {
        return NULL;
    }
    RkVerdict *verdict = rk_verdict_new(judgement->kind, judgement->certainty, "%s", "");
    g_autoptr(GString) summary = g_string_new(NULL);
    g_autoptr(RkRankSet) described = rk_rank_set_new();
    Words words = {judgement, judgement->job->report, verdict, summary, NULL, described};
    if (judgement->kind == RK_VERDICT_LOST_NODE) {
        word_loss(&words);
    } else if (judgement->exception) {
        word_exception(&words);
    } else {
        add_culprits(&words);
    }
    if (judgement->shape_matters) {
        word_shape(&words);
    } else if (judgement->has_faulted) {
        word_fault(&words);
    }
    const char *chain_advice = rk_chains_summarise(judgement->chains, summary);
    rk_chains_add_details(judgement->chains, verdict);
    if (judgement->cause) {
        word_cause(&words);
        word_limits(&words);
    }
    add_other_details(&words);
    add_fork(&words);
    // A proven deadlock follows from the program's own calls, so the host is not to blame.
    bool is_programs = judgement->has_proof && !judgement->exception;
    if (with_host && judgement->host && judgement->kind != RK_VERDICT_LOST_NODE) {
        rk_summarise_host(judgement->host, !is_programs, summary);
    }
    advise(&words, chain_advice);
    advise(&words, advise_on_shape(judgement, words.report));

    verdict->summary = rk_text_intern(summary->str);
    verdict->advice = rk_text_intern(words.advice);
    verdict->host = is_programs ? NULL : judgement->host;
    verdict->cause = rk_cause_copy(judgement->cause);
    return verdict;
}
