#include "common/model/verdict.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

static void party_free(gpointer party)
{
    rk_rank_set_free(((RkParty *)party)->ranks);
    g_free(party);
}

const RkEnum rk_verdict_kind_enum = RK_OPEN_ENUM(
    VerdictKind, [RK_VERDICT_NONE] = "", [RK_VERDICT_DEADLOCK] = "deadlock",
    [RK_VERDICT_STALL] = "stall", [RK_VERDICT_IMBALANCE] = "imbalance",
    [RK_VERDICT_OUTLIER] = "outlier", [RK_VERDICT_PROGRESS] = "progress",
    [RK_VERDICT_UNDECIDED] = "undecided", [RK_VERDICT_LOST_NODE] = "lost-node",
    [RK_VERDICT_DIFFERENCE] = "difference", [RK_VERDICT_NO_DIFFERENCE] = "no-difference",
    [RK_VERDICT_INCOMPLETE] = "incomplete", [RK_VERDICT_SIGNAL] = "signal",
    [RK_VERDICT_STACK_OVERFLOW] = "stack-overflow", [RK_VERDICT_ASSERTION] = "assertion",
    [RK_VERDICT_EXCEPTION] = "exception", [RK_VERDICT_GPU_FAULT] = "gpu-fault",
    [RK_VERDICT_MPI_ABORT] = "mpi-abort", [RK_VERDICT_MPI_ERROR] = "mpi-error",
    [RK_VERDICT_EXIT] = "exit", [RK_VERDICT_KILLED] = "killed",
    [RK_VERDICT_OUT_OF_MEMORY] = "out-of-memory", [RK_VERDICT_TERMINATED] = "terminated");

RkVerdict *rk_verdict_new(RkVerdictKind kind, RkCertainty certainty, const char *summary_format,
                          ...)
{
    va_list args;
    va_start(args, summary_format);
    g_autofree char *summary = g_strdup_vprintf(summary_format, args);
    va_end(args);
    summary[0] = g_ascii_toupper(summary[0]);

    RkVerdict *verdict = g_new(RkVerdict, 1);
    *verdict = (RkVerdict){
        .kind = kind,
        .certainty = certainty,
        .summary = rk_text_intern(summary),
        .culprits = g_ptr_array_new_with_free_func(party_free),
        .details = g_ptr_array_new_with_free_func(party_free),
    };
    return verdict;
}

void rk_verdict_free(RkVerdict *verdict)
{
    if (verdict) {
        rk_cause_free(verdict->cause);
        g_ptr_array_unref(verdict->culprits);
        g_ptr_array_unref(verdict->details);
        g_free(verdict);
    }
}

static bool is_culprit(const RkVerdict *verdict, const RkRankSet *ranks)
{
    RK_FOREACH (const RkParty, culprit, verdict->culprits) {
        if (rk_rank_set_contains(culprit->ranks, rk_rank_set_next(ranks, 0))) {
            return true;
        }
    }
    return false;
}

static void add_party(const RkVerdict *verdict, GPtrArray *parties, const RkRankSet *ranks,
                      const char *text, const RkFrame *place)
{
    RkParty added = {.text = rk_text_intern(text), .place = place ? *place : (RkFrame){0}};
    added.place.repeats = added.place.period = 0;
    RK_FOREACH (RkParty, party, parties) {
        if (party->text == added.text && rk_frame_same_place(&party->place, &added.place) &&
            (!text || is_culprit(verdict, party->ranks) == is_culprit(verdict, ranks))) {
            rk_rank_set_add_all(party->ranks, ranks);
            return;
        }
    }
    added.ranks = rk_rank_set_copy(ranks);
    g_ptr_array_add(parties, g_memdup2(&added, sizeof added));
}

void rk_verdict_add_culprit(RkVerdict *verdict, const RkRankSet *ranks, const RkFrame *place)
{
    add_party(verdict, verdict->culprits, ranks, NULL, place);
}

void rk_verdict_add_detail(RkVerdict *verdict, const RkRankSet *ranks, const char *text,
                           const RkFrame *place)
{
    add_party(verdict, verdict->details, ranks, text, place);
}

RkRankSet *rk_verdict_culprit_ranks(const RkVerdict *verdict)
{
    RkRankSet *ranks = rk_rank_set_new();
    for (size_t i = 0; verdict && i < verdict->culprits->len; i++) {
        rk_rank_set_add_all(ranks, ((const RkParty *)verdict->culprits->pdata[i])->ranks);
    }
    return ranks;
}
