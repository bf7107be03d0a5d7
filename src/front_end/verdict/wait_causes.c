#include "front_end/verdict/wait_causes.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/wait_phrases.h"
#include "front_end/verdict/deadlock_proof.h"

#include <inttypes.h>

static char *describe_side(const RkRankSet *ranks, const RkMpiOperation *op,
                           const RkMpiOperation *other)
{
    g_autofree char *call = rk_phrase_collective(op, other);
    g_autofree char *phrase = g_strconcat("calls ", call, NULL);
    return rk_phrase_clause(ranks, phrase);
}

static char *find_rival_collective(const RkMpiWaits *waits, const RkBlame *blame,
                                   const RkMpiWait *wait)
{
    (void)waits;
    (void)blame;
    if (!wait->rival || wait->match != RK_MATCH_MISSING) {
        return NULL;
    }
    g_autoptr(RkRankSet) agreeing = rk_rank_set_copy(wait->members->ranks);
    rk_rank_set_remove_all(agreeing, wait->awaited->ranks);
    g_autofree char *one = describe_side(agreeing, wait->op, wait->rival);
    g_autofree char *other = describe_side(wait->rival_ranks, wait->rival, wait->op);
    return g_strdup_printf("collective %" PRId64 " on %s does not match: %s, but %s",
                           wait->op->number, wait->comm_name, one, other);
}

static char *find_wrong_envelope(const RkMpiWaits *waits, const RkBlame *blame,
                                 const RkMpiWait *wait)
{
    (void)blame;
    const RkMpiOperation *op = wait->op;
    const RkStray *stray =
        op->kind >= RK_OP_RECEIVE && rk_operation_is_message(op) && wait->match == RK_MATCH_NEEDED
            ? rk_message_tally_near_miss(waits->tally, wait->rank, op)
            : NULL;
    if (!stray || !rk_mpi_waits_is_counted(waits, stray)) {
        return NULL;
    }
    if (stray->comm == op->comm) {
        return g_strdup_printf("rank %u expects tag %d, but rank %u has sent it tag %d", wait->rank,
                               op->tag, stray->sender, stray->tag);
    }
    const char *name = rk_mpi_waits_comm_name(waits, wait->rank, stray->comm);
    return g_strdup_printf("rank %u expects a message on %s, but rank %u has sent it one on %s",
                           wait->rank, wait->comm_name, stray->sender,
                           name == wait->comm_name ? "another of that name" : name);
}

static char *find_skipped_collective(const RkMpiWaits *waits, const RkBlame *blame,
                                     const RkMpiWait *wait)
{
    (void)waits;
    if (wait->op->kind != RK_OP_COLLECTIVE || wait->match != RK_MATCH_MISSING) {
        return NULL;
    }
    g_autoptr(RkRankSet) missing = rk_rank_set_copy(wait->awaited->ranks);
    rk_rank_set_keep(missing, rk_rank_set_is_empty(blame->ends) ? blame->waiters : blame->ends);
    g_autofree char *phrase = g_strdup_printf("has not called %s, collective %" PRId64 " on %s",
                                              wait->op->call, wait->op->number, wait->comm_name);
    return rk_phrase_clause(missing, phrase);
}

static char *find_unbuffered_sends(const RkMpiWaits *waits, const RkBlame *blame,
                                   const RkMpiWait *wait)
{
    (void)waits;
    if (wait != blame->waits->pdata[0] || !rk_rank_set_is_empty(blame->ends)) {
        return NULL;
    }
    RK_FOREACH (const RkMpiWait, other, blame->waits) {
        if (other->op->kind >= RK_OP_RECEIVE || other->match < RK_MATCH_MISSING ||
            rk_deadlock_is_surely_eager(other)) {
            return NULL;
        }
    }
    if (wait->op->peer == (int32_t)wait->rank) {
        return g_strdup("a send to oneself may wait for its receive, whatever its size");
    }
    if (wait->op->kind == RK_OP_SYNC_SEND) {
        return g_strdup(
            "each sends before it receives, and a synchronous send waits for its receive");
    }
    g_autofree char *size = rk_text_bytes(MAX(wait->op->bytes, 0));
    return g_strdup_printf("each sends before it receives, and a send of %s is above MPI's eager "
                           "limit, so it waits for its receive",
                           size);
}

// The first of these mistakes that any wait shows is the one reported.
static const struct {
    char *(*find)(const RkMpiWaits *waits, const RkBlame *blame, const RkMpiWait *wait);
    const char *advice;
} causes[] = {
    {find_rival_collective,
     "All ranks of a communicator must make the same collective calls in the "
     "same order, with the same root and size. Look for one that was skipped."},
    {find_wrong_envelope, "A receive takes only a message with its own tag and communicator."},
    {find_skipped_collective,
     "Every rank of the communicator must make the call. Look for a branch, an early return or "
     "an earlier wait that keeps one from it."},
    {find_unbuffered_sends, "Use MPI_Sendrecv, or post MPI_Irecv before the send."},
};

RkMistake rk_cause_find(const RkMpiWaits *waits, const RkBlame *blame)
{
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
        RK_FOREACH (const RkMpiWait, wait, blame->waits) {
            char *sentence = causes[i].find(waits, blame, wait);
            if (sentence) {
                return (RkMistake){sentence, causes[i].advice};
            }
        }
    }
    return (RkMistake){0};
}
