#include "front_end/render/wait_text.h"

#include "common/base/duration.h"
#include "common/base/scoped.h"
#include "front_end/render/rank_text.h"
#include "front_end/render/wait_phrases.h"

enum {
    // More different waits than this at one place, as in a large ring, are described as one.
    MAX_PHRASES_PER_PLACE = 4,
    MAX_TARGETS_PER_RANK = 2,
};

typedef struct {
    const RkJobGraph *job;
    const GPtrArray *waits; // RkMpiWait, by rank.
    uint32_t *first_wait;   // For each rank, 1 + the index of its first; or 0.
} Shown;

static const RkMpiWait *nth_wait(const Shown *shown, uint32_t rank, uint32_t n)
{
    uint32_t index = shown->first_wait[rank] + n - 1;
    const RkMpiWait *wait =
        shown->first_wait[rank] && index < shown->waits->len ? shown->waits->pdata[index] : NULL;
    return wait && wait->rank == rank ? wait : NULL;
}

static char *describe_rank(const Shown *shown, uint32_t rank)
{
    const RkMpiWait *first = nth_wait(shown, rank, 0);
    if (!first) {
        return rk_rank_text_end(shown->job, rank);
    }
    g_autofree char *call = rk_phrase_call(first->caller);
    GString *text = g_string_new(call);
    const char *joint = first->caller->needs_one ? " or" : " and";
    uint32_t n = 0;
    for (const RkMpiWait *wait; (wait = nth_wait(shown, rank, n)); n++) {
        if (n < MAX_TARGETS_PER_RANK) {
            g_autofree char *awaited =
                wait->awaited ? rk_rank_set_describe(wait->awaited->ranks) : NULL;
            g_autofree char *target = rk_phrase_target(wait, awaited);
            g_string_append_printf(text, "%s %s", n ? joint : "", target);
        }
    }
    if (n > MAX_TARGETS_PER_RANK) {
        g_string_append_printf(text, "%s %u more", joint, n - MAX_TARGETS_PER_RANK);
    }
    return g_string_free(text, false);
}

static bool waits_alike(const RkMpiWait *a, const RkMpiWait *b)
{
    const RkMpiOperation *x = a->op, *y = b->op;
    return a->caller->call == b->caller->call && a->caller->polled == b->caller->polled &&
           a->match == b->match && a->awaited == b->awaited && a->comm_name == b->comm_name &&
           x->call == y->call && x->peer == y->peer && x->tag == y->tag &&
           (x->kind == RK_OP_RECEIVE || x->bytes == y->bytes) && x->datatype == y->datatype &&
           x->reduction == y->reduction && (x->kind != RK_OP_COLLECTIVE || x->number == y->number);
}

static RkOrigin find_origin(const RkJobGraph *job, uint32_t rank)
{
    return rank < job->waits->size ? job->threads[rank].activity.origin : (RkOrigin){0};
}

// Compares facts, since making the words for each of a million ranks would take too long.
static bool ranks_alike(const Shown *shown, uint32_t a, uint32_t b)
{
    if (!rk_origins_equal(find_origin(shown->job, a), find_origin(shown->job, b))) {
        return false;
    }
    for (uint32_t n = 0;; n++) {
        const RkMpiWait *x = nth_wait(shown, a, n), *y = nth_wait(shown, b, n);
        if (!x || !y) {
            return x == y && (n > 0 || rk_rank_ends_alike(shown->job, a, b));
        }
        if (n < MAX_TARGETS_PER_RANK && !waits_alike(x, y)) {
            return false;
        }
    }
}

// Splits @ranks into those that do the same. It gives up at the first group too many.
static GPtrArray *group_alike(const Shown *shown, const RkRankSet *ranks)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)rk_rank_set_free);
    uint32_t firsts[MAX_PHRASES_PER_PLACE + 1] = {0};
    RK_FOREACH_RANK (rank, ranks) {
        guint i = 0;
        while (i < groups->len && !ranks_alike(shown, firsts[i], rank)) {
            i++;
        }
        if (i == groups->len) {
            firsts[i] = rank;
            g_ptr_array_add(groups, rk_rank_set_new());
        }
        rk_rank_set_add(groups->pdata[i], rank);
        if (groups->len > MAX_PHRASES_PER_PLACE) {
            break;
        }
    }
    return groups;
}

static void add_detail(RkVerdict *verdict, const RkJobGraph *job, const RkRankSet *ranks,
                       const char *phrase)
{
    int64_t still_us = INT64_MAX;
    RK_FOREACH_RANK (rank, ranks) {
        still_us = MIN(still_us, rank < job->waits->size ? job->waits->ranks[rank].still_us : 0);
    }
    const RkRankFacts *facts = &job->ranks[rk_rank_set_next(ranks, 0)];
    g_autofree char *agreed = rk_phrase_agree(ranks, phrase), *time = rk_duration_format(still_us);
    g_autofree char *text =
        still_us && !facts->stop ? g_strdup_printf("%s, for %s", agreed, time) : g_strdup(agreed);
    rk_verdict_add_detail(verdict, ranks, text, facts->place);
}

static void add_details_at_place(RkVerdict *verdict, const Shown *shown, const RkRankSet *ranks)
{
    g_autoptr(GPtrArray) groups = group_alike(shown, ranks);
    g_autoptr(RkLabels) phrases = rk_labels_new();
    RK_FOREACH (const RkRankSet, group, groups) {
        uint32_t rank = rk_rank_set_next(group, 0);
        RkOrigin origin = find_origin(shown->job, rank);
        g_autofree char *doing = describe_rank(shown, rank), *how = rk_phrase_origin(&origin);
        g_autofree char *phrase = g_strconcat(doing, how, NULL);
        rk_labels_add(phrases, group, NULL, phrase);
    }
    if (groups->len <= MAX_PHRASES_PER_PLACE) {
        RK_FOREACH (const RkLabel, label, phrases->items) {
            add_detail(verdict, shown->job, label->ranks, label->text);
        }
        return;
    }
    const RkLabel *first = phrases->items->pdata[0];
    g_autofree char *example = rk_phrase_clause(first->ranks, first->text);
    g_autofree char *phrase = g_strdup_printf("stands here, each with its own wait: %s", example);
    add_detail(verdict, shown->job, ranks, phrase);
}

// A culprit that a finder has named may wait behind the fault, where the blame has no wait of its.
static GPtrArray *list_waits(const RkJudgement *judgement, const RkRankSet *ranks)
{
    GPtrArray *waits = g_ptr_array_copy(judgement->blame->waits, NULL, NULL);
    g_autoptr(RkRankSet) behind = rk_rank_set_copy(ranks);
    rk_rank_set_remove_all(behind, judgement->blame->waiters);
    rk_rank_set_remove_all(behind, judgement->blame->ends);
    RK_FOREACH_VALUE (const RkGraphEdge, edge, judgement->job->graph->edges) {
        const RkMpiWait *wait = edge->mpi_wait;
        if (wait && rk_rank_set_contains(behind, wait->rank)) {
            g_ptr_array_add(waits, (gpointer)wait);
        }
    }
    return waits;
}

void rk_waits_add_details(const RkJudgement *judgement, const RkRankSet *ranks, RkVerdict *verdict)
{
    if (rk_rank_set_is_empty(ranks)) {
        return;
    }
    g_autoptr(GPtrArray) waits = list_waits(judgement, ranks);
    g_autofree uint32_t *first_wait = g_new0(uint32_t, judgement->job->size);
    for (uint32_t i = waits->len; i > 0; i--) {
        first_wait[((const RkMpiWait *)waits->pdata[i - 1])->rank] = i;
    }
    g_autoptr(GPtrArray) groups = rk_job_graph_group_by_place(judgement->job, ranks);
    RK_FOREACH (const RkRankSet, group, groups) {
        add_details_at_place(verdict, &(Shown){judgement->job, waits, first_wait}, group);
    }
}

// Returns the call that all waiters are in, or NULL.
static const char *find_common_call(const RkJudgement *judgement)
{
    const RkBlame *blame = judgement->blame;
    const RkMpiWait *first = blame->waits->len ? blame->waits->pdata[0] : NULL;
    uint32_t n_ranks = 0, last = RK_NO_RANK;
    RK_FOREACH (const RkMpiWait, wait, blame->waits) {
        if (wait->caller->polled || wait->caller->call != first->caller->call) {
            return NULL;
        }
        n_ranks += wait->rank != last;
        last = wait->rank;
    }
    if (first) {
        return n_ranks == rk_rank_set_count(blame->waiters) ? first->caller->call : NULL;
    }
    const char *call = judgement->job->ranks[rk_rank_set_next(blame->waiters, 0)].call;
    RK_FOREACH_RANK (rank, blame->waiters) {
        call = judgement->job->ranks[rank].call == call ? call : NULL;
    }
    return call;
}

static char *describe_ends(const RkJobGraph *job, const RkRankSet *ends)
{
    uint32_t first = rk_rank_set_next(ends, 0);
    g_autofree char *subject = rk_rank_set_describe(ends);
    RK_FOREACH_RANK (rank, ends) {
        if (!rk_rank_ends_alike(job, first, rank)) {
            return g_strdup_printf(job->ranks[first].hindrance == RK_HINDRANCE_UNKNOWN_WAIT
                                       ? "%s, and Rankle cannot tell whom those wait for"
                                       : "%s, which wait for no other rank",
                                   subject);
        }
    }
    g_autofree char *phrase = rk_rank_text_end(job, first);
    g_autofree char *predicate = rk_phrase_agree(ends, phrase);
    return g_strdup_printf("%s, which %s", subject, predicate);
}

void rk_waits_summarise(const RkJudgement *judgement, GString *summary)
{
    const RkBlame *blame = judgement->blame;
    const RkMpiWait *only = blame->waits->len == 1 ? blame->waits->pdata[0] : NULL;
    if (only && rk_mpi_wait_is_left_alone(only) && rk_rank_set_count(blame->waiters) == 1) {
        rk_append_sentence(summary,
                           "rank %u is still in %s, which the other ranks have called and left",
                           only->rank, only->op->call);
        return;
    }
    g_autofree char *target =
        rk_rank_set_is_empty(blame->ends)
            ? g_strdup(rk_rank_set_count(blame->waiters) > 1 ? "each other" : "itself")
            : describe_ends(judgement->job, blame->ends);
    const char *call = find_common_call(judgement);
    g_autofree char *phrase =
        g_strdup_printf("waits%s%s%s for %s", call ? " in " : "", call ? call : "",
                        blame->evidence == RK_EVIDENCE_GUESSED ? ", perhaps" : "", target);
    g_autofree char *clause = rk_phrase_clause(blame->waiters, phrase);
    rk_append_sentence(summary, "%s", clause);
}
