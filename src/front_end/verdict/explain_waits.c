#include "front_end/verdict/explain_waits.h"

#include "common/base/duration.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/cause_text.h"
#include "front_end/render/wait_phrases.h"
#include "front_end/verdict/cause_finders.h"
#include "front_end/verdict/deadlock_proof.h"
#include "front_end/verdict/wait_causes.h"

enum {
    // More different waits than this at one place, as in a large ring, are described as one.
    MAX_PHRASES_PER_PLACE = 4,
    MAX_TARGETS_PER_RANK = 2,
};

typedef struct {
    const RkMpiWaits *waits;
    const RkRankThreads *threads;
    const RkBlame *blame;
    // For each rank, 1 + the index of its first wait in RkBlame.waits; or 0.
    uint32_t *first_wait;
    GPtrArray *group_names; // By RkMpiGroup.index, filled when needed.
} Explanation;

static const RkMpiWait *nth_wait(const Explanation *explanation, uint32_t rank, uint32_t n)
{
    const GPtrArray *waits = explanation->blame->waits;
    uint32_t index = explanation->first_wait[rank] + n - 1;
    const RkMpiWait *wait =
        explanation->first_wait[rank] && index < waits->len ? waits->pdata[index] : NULL;
    return wait && wait->rank == rank ? wait : NULL;
}

static const char *name_group(const Explanation *explanation, const RkMpiGroup *group)
{
    gpointer *name = group ? &explanation->group_names->pdata[group->index] : NULL;
    if (name && !*name) {
        *name = rk_rank_set_describe(group->ranks);
    }
    return name ? *name : NULL;
}

static char *describe_rank(const Explanation *explanation, uint32_t rank)
{
    const RkMpiWait *first = nth_wait(explanation, rank, 0);
    if (!first) {
        return rk_phrase_end(&explanation->waits->ranks[rank],
                             &explanation->threads[rank].activity);
    }
    g_autofree char *call = rk_phrase_call(first->caller);
    GString *text = g_string_new(call);
    const char *joint = first->caller->needs_one ? " or" : " and";
    uint32_t n = 0;
    for (const RkMpiWait *wait; (wait = nth_wait(explanation, rank, n)); n++) {
        if (n < MAX_TARGETS_PER_RANK) {
            g_autofree char *target =
                rk_phrase_target(wait, name_group(explanation, wait->awaited));
            g_string_append_printf(text, "%s %s", n ? joint : "", target);
        }
    }
    if (n > MAX_TARGETS_PER_RANK) {
        g_string_append_printf(text, "%s %u more", joint, n - MAX_TARGETS_PER_RANK);
    }
    return g_string_free(text, false);
}

static void add_detail(RkVerdict *verdict, const Explanation *explanation, const RkRankSet *ranks,
                       const char *phrase)
{
    int64_t still_us = INT64_MAX;
    RK_FOREACH_RANK (rank, ranks) {
        still_us = MIN(still_us, explanation->waits->ranks[rank].still_us);
    }
    g_autofree char *agreed = rk_phrase_agree(ranks, phrase), *time = rk_duration_format(still_us);
    g_autofree char *text =
        still_us ? g_strdup_printf("%s, for %s", agreed, time) : g_strdup(agreed);
    rk_verdict_add_detail(verdict, ranks, text,
                          explanation->threads[rk_rank_set_next(ranks, 0)].activity.place);
}

static void add_details_at_place(RkVerdict *verdict, const Explanation *explanation,
                                 const RkRankSet *ranks)
{
    g_autoptr(RkLabels) phrases = rk_labels_new();
    RK_FOREACH_RANK (rank, ranks) {
        if (phrases->items->len <= MAX_PHRASES_PER_PLACE) {
            g_autofree char *phrase = describe_rank(explanation, rank);
            rk_labels_add_rank(phrases, rank, NULL, phrase);
        }
    }
    const RkLabel *first = phrases->items->pdata[0];
    if (phrases->items->len <= MAX_PHRASES_PER_PLACE) {
        RK_FOREACH (const RkLabel, label, phrases->items) {
            add_detail(verdict, explanation, label->ranks, label->text);
        }
        return;
    }
    g_autofree char *example = rk_phrase_clause(first->ranks, first->text);
    g_autofree char *phrase = g_strdup_printf("stands here, each with its own wait: %s", example);
    add_detail(verdict, explanation, ranks, phrase);
}

static void add_parties(RkVerdict *verdict, const Explanation *explanation, const RkRankSet *ranks,
                        bool are_culprits)
{
    g_autoptr(GPtrArray) groups = rk_blame_group_by_place(ranks, explanation->threads);
    RK_FOREACH (const RkRankSet, group, groups) {
        if (are_culprits) {
            rk_verdict_add_culprit(verdict, group,
                                   explanation->threads[rk_rank_set_next(group, 0)].activity.place);
        }
        add_details_at_place(verdict, explanation, group);
    }
}

static void append_sentence(GString *text, const char *sentence)
{
    g_string_append_printf(text, " %c%s.", g_ascii_toupper(sentence[0]), sentence + 1);
}

// Returns "in MPI_Recv " if all waiters are in the same call, and else nothing.
static char *describe_common_call(const RkBlame *blame)
{
    const RkMpiWait *first = blame->waits->len ? blame->waits->pdata[0] : NULL;
    RK_FOREACH (const RkMpiWait, wait, blame->waits) {
        if (wait->caller->polled || wait->caller->call != first->caller->call) {
            return g_strdup("");
        }
    }
    return g_strdup_printf("in %s ", first ? first->caller->call : "MPI_Finalize");
}

static char *describe_ends(const Explanation *explanation)
{
    const RkRankSet *ends = explanation->blame->ends;
    g_autofree char *subject = rk_rank_set_describe(ends);
    g_autofree char *phrase = describe_rank(explanation, rk_rank_set_next(ends, 0));
    RK_FOREACH_RANK (rank, ends) {
        g_autofree char *other = describe_rank(explanation, rank);
        if (!g_str_equal(other, phrase)) {
            return g_strdup_printf("%s, which wait for no other rank", subject);
        }
    }
    g_autofree char *predicate = rk_phrase_agree(ends, phrase);
    return g_strdup_printf("%s, which %s", subject, predicate);
}

static char *describe_fault(const Explanation *explanation)
{
    const RkBlame *blame = explanation->blame;
    g_autofree char *target =
        rk_rank_set_is_empty(blame->ends)
            ? g_strdup(rk_rank_set_count(blame->waiters) > 1 ? "each other" : "itself")
            : describe_ends(explanation);
    g_autofree char *call = describe_common_call(blame);
    g_autofree char *phrase = g_strdup_printf("waits %sfor %s", call, target);
    return rk_phrase_clause(blame->waiters, phrase);
}

static const char *doubt_wait(const Explanation *explanation, const RkMpiWait *wait)
{
    RK_FOREACH_VALUE (const RkComm, comm, explanation->waits->ranks[wait->rank].ledger->comms) {
        if (comm->id == wait->op->comm && rk_deadlock_describe_gaps(comm->gaps)) {
            return rk_deadlock_describe_gaps(comm->gaps);
        }
    }
    if (wait->match == RK_MATCH_MISSING && rk_deadlock_is_surely_eager(wait)) {
        return "sends so little that MPI should not wait for the receive";
    }
    return wait->match == RK_MATCH_FOUND ? "has found its match, so data may be under way" : NULL;
}

// Says why the cycle of waits is not proven to be a deadlock.
static char *describe_doubt(const Explanation *explanation)
{
    RK_FOREACH (const RkMpiWait, wait, explanation->blame->waits) {
        const char *doubt = rk_deadlock_doubt(explanation->waits, explanation->threads, wait->rank);
        doubt = doubt ? doubt : doubt_wait(explanation, wait);
        if (doubt) {
            return g_strdup_printf("this may yet resolve: rank %u %s", wait->rank, doubt);
        }
    }
    return g_strdup("this may yet resolve: the message counts do not rule out a match");
}

static RkVerdict *summarize(const Explanation *explanation, bool is_deadlock, bool waited)
{
    g_autofree char *fault = describe_fault(explanation);
    g_autoptr(GString) summary = g_string_append_c(g_string_new(fault), '.');
    RkMistake cause = rk_cause_find(explanation->waits, explanation->blame);
    if (cause.sentence) {
        append_sentence(summary, cause.sentence);
        g_free(cause.sentence);
    }
    if (!is_deadlock && rk_rank_set_is_empty(explanation->blame->ends)) {
        g_autofree char *doubt = describe_doubt(explanation);
        append_sentence(summary, doubt);
    } else if (is_deadlock && !waited) {
        append_sentence(summary, "the ranks have not yet run for long enough to prove it");
    }
    RkVerdict *verdict = rk_verdict_new(
        is_deadlock ? RK_VERDICT_DEADLOCK : RK_VERDICT_STALL,
        is_deadlock && waited ? RK_CERTAINTY_PROVEN : RK_CERTAINTY_LIKELY, "%s", summary->str);
    // A rank that is merely slow has made no mistake.
    verdict->advice = is_deadlock ? rk_text_intern(cause.advice) : NULL;
    return verdict;
}

RkVerdict *rk_explain_waits(const RkMpiWaits *waits, const RkRankThreads *threads,
                            const RkRankSet *stuck, bool waited)
{
    g_autoptr(RkBlame) blame = rk_blame_new(waits, threads, stuck);
    if (!blame) {
        return NULL;
    }
    g_autofree uint32_t *first_wait = g_new0(uint32_t, waits->size);
    for (uint32_t i = blame->waits->len; i > 0; i--) {
        first_wait[((const RkMpiWait *)blame->waits->pdata[i - 1])->rank] = i;
    }
    g_autoptr(GPtrArray) group_names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(group_names, (int)waits->groups->len);
    Explanation explanation = {waits, threads, blame, first_wait, group_names};

    RkVerdict *verdict = summarize(&explanation, !rk_rank_set_is_empty(stuck), waited);
    g_autoptr(RkRankSet) others = rk_rank_set_copy(blame->waiters);
    rk_rank_set_remove_all(others, blame->culprits);
    add_parties(verdict, &explanation, blame->culprits, true);
    add_parties(verdict, &explanation, others, false);
    verdict->cause = rk_find_cause(&(RkCauseSearch){NULL, waits, threads, blame});
    if (verdict->cause) {
        g_autoptr(GString) sentence = g_string_new(NULL);
        RkCauseWords words = {sentence, NULL, verdict};
        rk_cause_word(verdict->cause, &words);
        verdict->summary = rk_text_intern_printf("%s %s.", verdict->summary, sentence->str);
    }
    return verdict;
}
