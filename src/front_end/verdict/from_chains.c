#include "front_end/verdict/from_chains.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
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
    {RK_CHAIN_FAULT_CYCLE, "",
     "Take locks in one order everywhere, and hold none while waiting for a thread."},
};

static bool has_place(const RkChainLink *link)
{
    return link->place.function || link->place.module;
}

static const RkFrame *find_place(const RkChain *chain)
{
    size_t at = chain->fault == RK_CHAIN_FAULT_CYCLE ? chain->entry : chain->links->len - 1;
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
    bool is_cycle = chain->fault == RK_CHAIN_FAULT_CYCLE;
    const RkChainLink *next = index + 1 < chain->links->len ? link + 1
                              : is_cycle                    ? rk_chain_link(chain, chain->entry)
                                                            : NULL;
    const char *awaited = !next ? NULL : next == link ? "it itself" : next->who;
    return rk_text_intern_printf("%s %s", link->who, rk_wait_describe(link->waits, awaited));
}

static bool has_wait(const RkChain *chain, RkWaitKind waits)
{
    RK_FOREACH_VALUE (const RkChainLink, link, chain->links) {
        if (link->waits == waits) {
            return true;
        }
    }
    return false;
}

static const char *advise(const RkChain *chain, const char *usual)
{
    return chain->fault == RK_CHAIN_FAULT_CYCLE && has_wait(chain, RK_WAIT_GIL)
               ? "Release the GIL before taking a lock that is held while Python is called."
               : usual;
}

// A chain, and those of its ranks that a verdict is about.
typedef struct {
    const RkChain *chain;
    RkRankSet *ranks;
} Evidence;

static void clear_evidence(gpointer evidence)
{
    rk_rank_set_free(((Evidence *)evidence)->ranks);
}

static GArray *evidence_list_new(void)
{
    GArray *list = g_array_new(false, false, sizeof(Evidence));
    g_array_set_clear_func(list, clear_evidence);
    return list;
}

// Appends the sentence on @evidence to @summary. Returns the advice for its fault, or NULL.
static const char *append_sentence(GString *summary, const Evidence *evidence)
{
    const RkChain *chain = evidence->chain;
    g_autofree char *who = rk_rank_set_describe(evidence->ranks);
    g_string_append_printf(summary, "%sIn %s, ", summary->len ? " " : "", who);
    for (size_t i = 0; i < chain->links->len; i++) {
        g_autofree char *line = rk_frame_format_line(&rk_chain_link(chain, i)->place);
        g_string_append_printf(summary, "%s%s", i ? "; " : "", describe_link(chain, i));
        g_string_append_printf(summary, line ? " (%s)" : "", line);
    }
    const char *advice = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        if (chain->fault == faults[i].fault) {
            g_string_append(summary, faults[i].ending);
            advice = rk_text_intern(advise(chain, faults[i].advice));
        }
    }
    g_string_append_c(summary, '.');
    return advice;
}

// Returns a verdict whose summary is @opening and a sentence on each of the first chains in @list.
// It has @advice, unless the fault of one of those chains has its own. Both texts may be NULL.
static RkVerdict *summarise(RkVerdictKind kind, RkCertainty certainty, const char *opening,
                            const char *advice, const GArray *list)
{
    g_autoptr(GString) summary = g_string_new(opening);
    for (size_t i = 0; i < MIN(list->len, MAX_DESCRIBED); i++) {
        const char *own = append_sentence(summary, &g_array_index(list, Evidence, i));
        advice = own ? own : advice;
    }
    RkVerdict *verdict = rk_verdict_new(kind, certainty, "%s", summary->str);
    verdict->advice = advice;
    return verdict;
}

// Adds the links of the chains that the summary describes.
static void add_links(RkVerdict *verdict, const GArray *list)
{
    for (size_t i = 0; i < MIN(list->len, MAX_DESCRIBED); i++) {
        const Evidence *evidence = &g_array_index(list, Evidence, i);
        for (size_t j = 0; j < evidence->chain->links->len; j++) {
            rk_verdict_add_detail(verdict, evidence->ranks, describe_link(evidence->chain, j),
                                  &rk_chain_link(evidence->chain, j)->place);
        }
    }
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
static RkVerdict *add_kernel_waits(RkVerdict *old, const RkReport *report)
{
    RkVerdictKind kind = old ? old->kind : RK_VERDICT_UNDECIDED;
    RkCertainty certainty = old ? old->certainty : RK_CERTAINTY_UNKNOWN;
    const char *opening = old ? old->summary : NULL;
    g_autoptr(GArray) list = evidence_list_new();
    size_t first_blamed = kind == RK_VERDICT_STALL ? 0 : SIZE_MAX;
    RK_FOREACH (const RkChain, chain, report->chains) {
        bool at_barrier = has_wait(chain, RK_WAIT_GPU_BARRIER);
        if (at_barrier && kind == RK_VERDICT_UNDECIDED) {
            kind = RK_VERDICT_STALL;
            certainty = RK_CERTAINTY_LIKELY;
            opening = list->len ? opening : NULL;
            first_blamed = list->len;
        }
        if (at_barrier || has_wait(chain, RK_WAIT_GPU)) {
            g_array_append_vals(list, &(Evidence){chain, rk_rank_set_copy(chain->ranks)}, 1);
        }
    }
    if (list->len == 0 || kind == RK_VERDICT_PROGRESS) {
        return old;
    }
    RkVerdict *verdict = summarise(kind, certainty, opening, old ? old->advice : NULL, list);
    for (size_t i = first_blamed; i < list->len; i++) {
        const Evidence *evidence = &g_array_index(list, Evidence, i);
        rk_verdict_add_culprit(verdict, evidence->ranks, find_place(evidence->chain));
    }
    for (size_t i = 0; old && i < old->details->len; i++) {
        const RkParty *detail = old->details->pdata[i];
        rk_verdict_add_detail(verdict, detail->ranks, detail->text, &detail->place);
    }
    add_links(verdict, list);
    rk_verdict_free(old);
    return verdict;
}

// Returns the Evidence of the chains in @suspects.
static GArray *list_evidence(const RkReport *report, const RkRankSet *suspects)
{
    GArray *list = evidence_list_new();
    RK_FOREACH (const RkChain, chain, report->chains) {
        g_autoptr(RkRankSet) ranks = rk_rank_set_copy(chain->ranks);
        rk_rank_set_keep(ranks, suspects);
        if (!rk_rank_set_is_empty(ranks)) {
            g_array_append_vals(list, &(Evidence){chain, g_steal_pointer(&ranks)}, 1);
        }
    }
    return list;
}

RkVerdict *rk_verdict_follow_chains(RkVerdict *verdict, const RkReport *report)
{
    if (report->chains->len == 0 || (verdict && verdict->certainty == RK_CERTAINTY_PROVEN)) {
        return verdict;
    }
    g_autoptr(RkVerdict) old = verdict;
    g_autoptr(RkRankSet) blamed = rk_verdict_culprit_ranks(old);
    g_autoptr(RkRankSet) stuck = find_stuck(report, blamed);
    bool is_deadlock = !rk_rank_set_is_empty(stuck);
    if (!is_deadlock && (!old || rk_rank_set_is_empty(blamed))) {
        return add_kernel_waits(g_steal_pointer(&old), report);
    }
    bool keeps_summary =
        !is_deadlock || (old && rk_rank_set_is_subset(blamed, stuck) && report->size > 1 &&
                         !rk_rank_set_is_empty(blamed) && old->kind != RK_VERDICT_OUTLIER);
    g_autoptr(GArray) list = list_evidence(report, is_deadlock ? stuck : blamed);
    verdict = summarise(is_deadlock ? RK_VERDICT_DEADLOCK : old->kind, RK_CERTAINTY_LIKELY,
                        keeps_summary ? old->summary : NULL, old ? old->advice : NULL, list);
    RK_FOREACH_VALUE (const Evidence, evidence, list) {
        rk_verdict_add_culprit(verdict, evidence->ranks, find_place(evidence->chain));
    }
    add_links(verdict, list);
    g_autoptr(RkRankSet) described = rk_verdict_culprit_ranks(verdict);
    if (old) {
        add_rest(verdict, old->details, described);
    }
    if (!is_deadlock) {
        add_rest(verdict, old->culprits, described);
    }
    return verdict;
}
