#include "front_end/render/window_text.h"

#include "common/base/text.h"
#include "front_end/render/wait_phrases.h"
#include "front_end/render/window_phrases.h"

#include <inttypes.h>

void rk_word_window_lock(const RkCause *cause, RkCauseWords *words)
{
    const RkWindowLock *facts = cause->facts;
    g_autofree char *lock =
        g_strdup_printf("%s lock on %s (%s)", facts->exclusive ? "the exclusive" : "a shared",
                        rk_phrase_lock_target(facts->target), facts->window);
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
