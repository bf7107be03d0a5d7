#include "front_end/render/chain_text.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/verdict/chain_causes.h"
#include "node/symbols/names.h"

enum {
    MAX_DESCRIBED = 2, // How many different chains the summary describes. The report has all.
};

static const struct {
    RkChainFault fault;
    const char *ending, *advice;
} faults[] = {
    {RK_CHAIN_FAULT_FORK, ", which was locked when the process forked and so stays locked",
     "A forked child has only the thread that forked. Fork before starting threads, or use "
     "posix_spawn or multiprocessing's \"spawn\"."},
    {RK_CHAIN_FAULT_ORPHAN, ", which no thread is left to release",
     "Look for a path on which a thread ends, or goes on, without unlocking."},
    {RK_CHAIN_FAULT_BARRIER, ", which part of the team has passed by to the end of the region",
     "Every thread of a team must reach each barrier. Look for a branch around it."},
    {RK_CHAIN_FAULT_OPEN_END, ", whose other end is open only in its own process",
     "Close the end of a pipe that a process does not use. A reader sees the end of the file only "
     "once every write end is closed."},
    {RK_CHAIN_FAULT_CYCLE, "",
     "Take locks in one order everywhere, and hold none while waiting for a thread."},
};

static const char *name_holder(const RkChain *chain)
{
    return chain->is_elsewhere ? rk_text_intern_printf("rank %u", chain->holder_rank)
           : chain->outsider
               ? rk_text_intern_printf("%s (process %d)", chain->outsider, chain->outsider_pid)
               : NULL;
}

static const char *describe_death(const RkDeadChild *dead)
{
    return dead->signal ? rk_text_intern_printf("died of %s", dead->signal)
                        : rk_text_intern_printf("exited with status %d", dead->status);
}

static const char *describe_link(const RkChain *chain, size_t index)
{
    const RkChainLink *link = rk_chain_link(chain, index);
    if (!link->waits) {
        const char *function = rk_name_shorten(link->call ? link->call : link->place.function);
        return rk_text_intern_printf("%s is in %s", link->who,
                                     function ? function : "library code");
    }
    bool is_cycle = chain->fault == RK_CHAIN_FAULT_CYCLE;
    const RkChainLink *next = index + 1 < chain->links->len ? link + 1
                              : is_cycle                    ? rk_chain_link(chain, chain->entry)
                                                            : NULL;
    const char *awaited = !next ? name_holder(chain) : next == link ? "it itself" : next->who;
    return rk_text_intern_printf("%s %s%s%s", link->who, rk_wait_describe(link->waits, awaited),
                                 link->path ? ", on " : "", link->path ? link->path : "");
}

static const char *advise(const RkChain *chain, const char *usual)
{
    static const struct {
        RkWaitKind waits;
        const char *advice;
    } cycles[] = {
        {RK_WAIT_GIL, "Release the GIL before taking a lock that is held while Python is called."},
        {RK_WAIT_PIPE_WRITE,
         "A pipe holds little. Read a child's output before waiting for its end, "
         "as Python's communicate() does."},
        {RK_WAIT_PIPE_READ, "Close the write end of a pipe in every process before waiting for its "
                            "reader, which sees the end of the file only then."},
        {RK_WAIT_FILE_LOCK, "Release a file lock before taking it through another descriptor, or "
                            "waiting for a process that needs it."},
    };
    for (size_t i = 0; chain->fault == RK_CHAIN_FAULT_CYCLE && i < G_N_ELEMENTS(cycles); i++) {
        if (rk_chain_has_wait(chain, cycles[i].waits)) {
            return cycles[i].advice;
        }
    }
    return usual;
}

// Returns the advice.
static const char *append_death(GString *summary, const RkChain *chain)
{
    g_autofree char *line = rk_frame_format_line(&chain->dead.place);
    g_string_append_printf(summary, ", but a child process %s%s%s", describe_death(&chain->dead),
                           line ? " at " : "", line ? line : "");
    if (rk_chain_last_link(chain)->waits == RK_WAIT_PIPE_READ) {
        g_string_append(summary, ", and the reader itself keeps the write end open");
        return "Close the write end in the reader, which then sees the end of the file when the "
               "child dies.";
    }
    return g_strcmp0(chain->dead.signal, "SIGKILL") == 0
               ? "The kernel sends SIGKILL when memory runs out. Nothing tells a process that "
                 "waits "
                 "for a result that the child is gone."
               : "Nothing tells a process that waits for a result that the child is gone. Mend the "
                 "child, and check for its end while waiting, as concurrent.futures does.";
}

// Appends the sentence on @evidence to @summary. Returns the advice for its fault, or NULL.
static const char *append_sentence(GString *summary, const RkChainEvidence *evidence)
{
    const RkChain *chain = evidence->chain;
    g_autofree char *who = rk_rank_set_describe(evidence->ranks);
    g_string_append_printf(summary, "%sIn %s, ", summary->len ? " " : "", who);
    for (size_t i = 0; i < chain->links->len; i++) {
        g_autofree char *line = rk_frame_format_line(&rk_chain_link(chain, i)->place);
        g_string_append_printf(summary, "%s%s", i ? "; " : "", describe_link(chain, i));
        g_string_append_printf(summary, line ? " (%s)" : "", line);
    }
    const char *advice = rk_chain_has_dead_child(chain) ? append_death(summary, chain) : NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        if (chain->fault == faults[i].fault) {
            g_string_append(summary, faults[i].ending);
            advice = rk_text_intern(advise(chain, faults[i].advice));
        }
    }
    g_string_append_c(summary, '.');
    // Only a mutex records whom it is waiting for.
    if (rk_chain_has_dead_child(chain) && rk_chain_last_link(chain)->waits != RK_WAIT_MUTEX) {
        g_string_append(summary, " That the wait is for that child is inferred.");
    }
    return advice;
}

const char *rk_chains_summarise(const GArray *list, GString *summary)
{
    const char *advice = NULL;
    for (size_t i = 0; i < MIN(list->len, MAX_DESCRIBED); i++) {
        const char *own = append_sentence(summary, &g_array_index(list, RkChainEvidence, i));
        advice = own ? own : advice;
    }
    return advice;
}

void rk_chains_add_details(const GArray *list, RkVerdict *verdict)
{
    for (size_t i = 0; i < MIN(list->len, MAX_DESCRIBED); i++) {
        const RkChainEvidence *evidence = &g_array_index(list, RkChainEvidence, i);
        for (size_t j = 0; j < evidence->chain->links->len; j++) {
            rk_verdict_add_detail(verdict, evidence->ranks, describe_link(evidence->chain, j),
                                  &rk_chain_link(evidence->chain, j)->place);
        }
        const RkDeadChild *dead = &evidence->chain->dead;
        if (rk_chain_has_dead_child(evidence->chain)) {
            rk_verdict_add_detail(verdict, evidence->ranks,
                                  rk_text_intern_printf("a child process %s", describe_death(dead)),
                                  &dead->place);
        }
    }
}

void rk_word_held_lock(const RkCause *cause, RkCauseWords *words)
{
    const RkHeldLockCause *facts = cause->facts;
    if (facts->outsider) {
        words->advice = "The job goes on once that process releases the lock, or ends.";
    } else if (facts->lock == RK_WAIT_GIL) {
        words->advice = "Release the GIL around an MPI call that waits.";
    } else {
        words->advice = "Release the lock before waiting for other ranks.";
    }
}

void rk_report_cite_dead_worker(RkReport *report)
{
    RkVerdict *verdict = report->verdict;
    const RkDeadChild *dead = NULL;
    RkCause *cause = verdict && verdict->kind == RK_VERDICT_EXCEPTION
                         ? rk_find_worker_behind_exception(report, &dead)
                         : NULL;
    if (!cause) {
        return;
    }
    g_autofree char *line = rk_frame_format_line(&dead->place);
    verdict->summary =
        rk_text_intern_printf("%s A child process %s%s%s.", verdict->summary, describe_death(dead),
                              line ? " at " : "", line ? line : "");
    rk_verdict_add_detail(verdict, ((RkDeadWorkerCause *)cause->facts)->ranks,
                          rk_text_intern_printf("a child process %s", describe_death(dead)),
                          &dead->place);
    rk_cause_free(verdict->cause);
    verdict->cause = cause;
}
