#include "front_end/verdict/from_chains.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/symbols/names.h"

enum {
    MAX_DESCRIBED = 2, // How many different chains the summary describes. The report has all.
};

static const struct {
    const char *fault, *ending, *advice;
} faults[] = {
    {"fork", ", which was locked when the process forked and so stays locked",
     "A forked child has only the thread that forked. Fork before starting threads, or use "
     "posix_spawn or multiprocessing's \"spawn\"."},
    {"orphan", ", which no thread is left to release",
     "Look for a path on which a thread ends, or goes on, without unlocking."},
    {"barrier", ", which part of the team has passed by to the end of the region",
     "Every thread of a team must reach each barrier. Look for a branch around it."},
    {"cycle", "", "Take locks in one order everywhere, and hold none while waiting for a thread."},
};

static bool has_place(const RkChainLink *link)
{
    return link->place.function || link->place.module;
}

static const RkFrame *find_place(const RkChain *chain)
{
    size_t at = g_strcmp0(chain->fault, "cycle") == 0 ? chain->entry : chain->links->len - 1;
    for (size_t i = at + 1; i-- > 0;) {
        if (has_place(rk_chain_link(chain, i))) {
            return &rk_chain_link(chain, i)->place;
        }
    }
    return NULL;
}

static const char *describe_link(const RkChain *chain, size_t index)
{
    const RkChainLink *link = rk_chain_link(chain, index);
    if (!link->waits) {
        const char *function = rk_name_shorten(link->call ? link->call : link->place.function);
        return rk_text_intern_printf("%s is in %s", link->who,
                                     function ? function : "library code");
    }
    bool is_cycle = g_strcmp0(chain->fault, "cycle") == 0;
    const RkChainLink *next = index + 1 < chain->links->len ? link + 1
                              : is_cycle                    ? rk_chain_link(chain, chain->entry)
                                                            : NULL;
    const char *awaited = !next ? NULL : next == link ? "it itself" : next->who;
    return rk_text_intern_printf("%s %s", link->who, rk_wait_describe(link->waits, awaited));
}

static bool has_wait(const RkChain *chain, const char *patterns)
{
    RK_FOREACH_VALUE (const RkChainLink, link, chain->links) {
        if (rk_text_matches(link->waits, patterns)) {
            return true;
        }
    }
    return false;
}

static const char *advise(const RkChain *chain, const char *usual)
{
    return g_str_equal(chain->fault, "cycle") && has_wait(chain, "gil")
               ? "Release the GIL before taking a lock that is held while Python is called."
               : usual;
}

// Appends the sentence on @chain in @ranks to @summary, and its links to @verdict.
static void describe_chain(RkVerdict *verdict, GString *summary, const RkChain *chain,
                           const RkRankSet *ranks)
{
    g_autofree char *who = rk_rank_set_describe(ranks);
    g_string_append_printf(summary, " In %s, ", who);
    for (size_t i = 0; i < chain->links->len; i++) {
        const RkFrame *place = &rk_chain_link(chain, i)->place;
        g_autofree char *line = rk_frame_format_line(place);
        g_string_append_printf(summary, "%s%s", i ? "; " : "", describe_link(chain, i));
        g_string_append_printf(summary, line ? " (%s)" : "", line);
        rk_verdict_add_detail(verdict, ranks, describe_link(chain, i), place);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        if (g_strcmp0(chain->fault, faults[i].fault) == 0) {
            g_string_append(summary, faults[i].ending);
            verdict->advice = rk_text_intern(advise(chain, faults[i].advice));
        }
    }
    g_string_append_c(summary, '.');
}

// Adds what @parties say of ranks other than @described.
static void add_rest(RkVerdict *verdict, const GPtrArray *parties, const RkRankSet *described)
{
    RK_FOREACH (const RkParty, party, parties) {
        g_autoptr(RkRankSet) ranks = rk_rank_set_copy(party->ranks);
        rk_rank_set_remove_all(ranks, described);
        if (rk_rank_set_is_empty(ranks)) {
            continue;
        }
        if (party->text) {
            rk_verdict_add_detail(verdict, ranks, party->text, &party->place);
        } else {
            rk_verdict_add_culprit(verdict, ranks, &party->place);
        }
    }
}

// Returns the ranks with threads that will never go on. A deadlock among side threads counts only
// in a rank that is in @blamed already, or if no rank is blamed.
static RkRankSet *find_stuck(const RkReport *report, const RkRankSet *blamed)
{
    RkRankSet *stuck = rk_rank_set_new();
    RK_FOREACH (const RkChain, chain, report->chains) {
        g_autoptr(RkRankSet) ranks = rk_rank_set_copy(chain->ranks);
        if (chain->aside && !rk_rank_set_is_empty(blamed)) {
            rk_rank_set_keep(ranks, blamed);
        }
        if (chain->fault) {
            rk_rank_set_add_all(stuck, ranks);
        }
    }
    return stuck;
}

// For a verdict without a culprit: adds the kernels that ranks wait for. A healthy job waits for
// kernels too, so they are blamed only if the job has stalled, or if some threads of a block wait
// at a barrier for the others.
static RkVerdict *add_kernel_waits(RkVerdict *verdict, const RkReport *report)
{
    g_autoptr(GString) summary = g_string_new(verdict ? verdict->summary : NULL);
    size_t n_described = 0;
    RK_FOREACH (const RkChain, chain, report->chains) {
        if (!has_wait(chain, "gpu*") || (verdict && g_str_equal(verdict->kind, "progress"))) {
            continue;
        }
        verdict = verdict ? verdict : rk_verdict_new("undecided", RK_CERTAINTY_UNKNOWN, " ");
        if (has_wait(chain, "gpu-barrier") && g_str_equal(verdict->kind, "undecided")) {
            verdict->kind = rk_text_intern("stall");
            verdict->certainty = RK_CERTAINTY_LIKELY;
            g_string_truncate(summary, n_described ? summary->len : 0);
        }
        if (g_str_equal(verdict->kind, "stall")) {
            rk_verdict_add_culprit(verdict, chain->ranks, find_place(chain));
        }
        if (n_described++ < MAX_DESCRIBED) {
            describe_chain(verdict, summary, chain, chain->ranks);
        }
        verdict->summary = rk_text_intern(summary->str + (summary->str[0] == ' '));
    }
    return verdict;
}

RkVerdict *rk_verdict_follow_chains(RkVerdict *verdict, const RkReport *report)
{
    if (report->chains->len == 0 || (verdict && verdict->certainty == RK_CERTAINTY_PROVEN)) {
        return verdict;
    }
    g_autoptr(RkVerdict) old = verdict;
    g_autoptr(RkRankSet) blamed = old ? rk_verdict_culprit_ranks(old) : rk_rank_set_new();
    g_autoptr(RkRankSet) stuck = find_stuck(report, blamed);
    bool is_deadlock = !rk_rank_set_is_empty(stuck);
    if (!is_deadlock && (!old || rk_rank_set_is_empty(blamed))) {
        return add_kernel_waits(g_steal_pointer(&old), report);
    }
    g_autoptr(RkRankSet) described = rk_rank_set_new();
    bool keeps_summary =
        !is_deadlock || (old && rk_rank_set_is_subset(blamed, stuck) && report->size > 1 &&
                         !rk_rank_set_is_empty(blamed) && !g_str_equal(old->kind, "outlier"));
    g_autoptr(GString) summary = g_string_new(keeps_summary ? old->summary : NULL);
    verdict = rk_verdict_new(is_deadlock ? "deadlock" : old->kind, RK_CERTAINTY_LIKELY, " ");
    verdict->advice = old ? old->advice : NULL;
    size_t n_described = 0;
    RK_FOREACH (const RkChain, chain, report->chains) {
        g_autoptr(RkRankSet) ranks = rk_rank_set_copy(chain->ranks);
        rk_rank_set_keep(ranks, is_deadlock ? stuck : blamed);
        if (rk_rank_set_is_empty(ranks)) {
            continue;
        }
        rk_verdict_add_culprit(verdict, ranks, find_place(chain));
        if (n_described++ < MAX_DESCRIBED) {
            describe_chain(verdict, summary, chain, ranks);
        }
        rk_rank_set_add_all(described, ranks);
    }
    if (old) {
        add_rest(verdict, old->details, described);
    }
    if (!is_deadlock) {
        add_rest(verdict, old->culprits, described);
    }
    verdict->summary = rk_text_intern(g_strchug(summary->str));
    return verdict;
}
