#include "front_end/render/window_text.h"

#include "common/base/text.h"
#include "front_end/render/wait_phrases.h"

#include <inttypes.h>

static const char *name_target(int32_t target)
{
    return target == RK_ANY ? "all ranks" : rk_text_intern_printf("rank %d", target);
}

char *rk_phrase_window_target(const RkMpiWait *wait, const char *awaited)
{
    const RkMpiOperation *op = wait->op;
    if (op->unready) {
        return g_strdup_printf("for its own MPI_Pready (%s to rank %d, tag %d, %s)", op->call,
                               op->peer, op->tag, wait->comm_name);
    }
    if (op->kind == RK_OP_LOCK && wait->held_lock) {
        return g_strdup_printf("for %s to unlock (target: %s, %s)", awaited, name_target(op->peer),
                               wait->comm_name);
    }
    if (op->kind == RK_OP_LOCK) {
        return g_strdup_printf("for %s to answer (%s)",
                               op->peer == RK_ANY ? "its targets" : name_target(op->peer),
                               wait->comm_name);
    }
    if (op->kind != RK_OP_ACCESS && op->kind != RK_OP_EXPOSURE) {
        return NULL;
    }
    const char *lack = wait->match == RK_MATCH_FOUND ? ""
                       : op->kind == RK_OP_ACCESS    ? " to post"
                                                     : " to complete";
    return g_strdup_printf("for rank %d%s (epoch %" PRId64 " on %s)", op->peer, lack, op->number,
                           wait->comm_name);
}

void rk_word_window_lock(const RkCause *cause, RkCauseWords *words)
{
    const RkWindowLock *facts = cause->facts;
    g_autofree char *lock =
        g_strdup_printf("%s lock on %s (%s)", facts->exclusive ? "the exclusive" : "a shared",
                        name_target(facts->target), facts->window);
    g_autofree char *holds = g_strconcat("holds ", lock, NULL);
    g_autofree char *holders = rk_phrase_clause(facts->holders, holds);
    g_autofree char *waiters = rk_phrase_clause(facts->waiters, "waits for it");
    g_string_append_printf(words->sentence, "%s, and %s", holders, waiters);
    if (facts->others) {
        g_autofree char *others =
            rk_phrase_clause(facts->others, "holds a lock that is waited for");
        g_string_append_printf(words->sentence, "; %s too", others);
    }
    rk_verdict_add_detail(words->verdict, facts->holders,
                          rk_text_intern_printf("took %s with %s", lock, facts->call),
                          &facts->place);
    words->advice = facts->others
                        ? "Take locks in the same order on all ranks, and unlock before you wait "
                          "for another rank."
                        : "Unlock on every path, and before you wait for another rank. Look for an "
                          "early return between the lock and its unlock.";
}

void rk_word_unmatched_epoch(const RkCause *cause, RkCauseWords *words)
{
    const RkUnmatchedEpoch *facts = cause->facts;
    g_autofree char *phrase =
        g_strdup_printf("has not called %s for epoch %" PRId64 " with rank %u on %s",
                        facts->missing_call, facts->epoch, facts->waiter, facts->window);
    g_autofree char *clause = rk_phrase_clause(facts->ranks, phrase);
    g_string_append(words->sentence, clause);
    words->advice =
        "Each MPI_Win_start needs an MPI_Win_post from every rank of its group, and each "
        "MPI_Win_wait an MPI_Win_complete from every rank of the post's group. Compare "
        "the groups, and post before you start.";
}

void rk_word_unready_partitions(const RkCause *cause, RkCauseWords *words)
{
    const RkUnreadyPartitions *facts = cause->facts;
    g_string_append_printf(words->sentence,
                           "rank %u has not marked %u partition%s of its send to rank %u (tag %d) "
                           "as ready",
                           facts->sender, facts->unready, facts->unready == 1 ? "" : "s",
                           facts->receiver, facts->tag);
    g_autoptr(RkRankSet) sender = rk_rank_set_new_single(facts->sender);
    rk_verdict_add_detail(words->verdict, sender, "set up that send with MPI_Psend_init",
                          &facts->place);
    words->advice = "After each MPI_Start, call MPI_Pready for every partition.";
}
