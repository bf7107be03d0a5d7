#include "front_end/verdict/chain_evidence.h"

#include "common/base/scoped.h"

static bool has_place(const RkChainLink *link)
{
    return link->place.function || link->place.module;
}

const RkFrame *rk_chain_find_place(const RkChain *chain)
{
    size_t at = chain->fault == RK_CHAIN_FAULT_CYCLE ? chain->entry : chain->links->len - 1;
    // A line in the rank says more than an address in a program that it runs.
    for (size_t i = at + 1; i-- > 0;) {
        if (rk_chain_link(chain, i)->place.line) {
            return &rk_chain_link(chain, i)->place;
        }
    }
    for (size_t i = at + 1; i-- > 0;) {
        if (has_place(rk_chain_link(chain, i))) {
            return &rk_chain_link(chain, i)->place;
        }
    }
    return NULL;
}

bool rk_chain_has_wait(const RkChain *chain, RkWaitKind waits)
{
    RK_FOREACH_VALUE (const RkChainLink, link, chain->links) {
        if (link->waits == waits) {
            return true;
        }
    }
    return false;
}

static void clear_evidence(gpointer evidence)
{
    rk_rank_set_free(((RkChainEvidence *)evidence)->ranks);
}

static GArray *evidence_list_new(void)
{
    GArray *list = g_array_new(false, false, sizeof(RkChainEvidence));
    g_array_set_clear_func(list, clear_evidence);
    return list;
}

RkRankSet *rk_chains_find_faulty(const RkReport *report, const RkRankSet *blamed)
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

GArray *rk_chain_evidence_in(const RkReport *report, const RkRankSet *suspects)
{
    GArray *list = evidence_list_new();
    RK_FOREACH (const RkChain, chain, report->chains) {
        g_autoptr(RkRankSet) ranks = rk_rank_set_copy(chain->ranks);
        rk_rank_set_keep(ranks, suspects);
        if (!rk_rank_set_is_empty(ranks)) {
            g_array_append_vals(list, &(RkChainEvidence){chain, g_steal_pointer(&ranks)}, 1);
        }
    }
    return list;
}

GArray *rk_chain_evidence_of_gpus(const RkReport *report)
{
    GArray *list = evidence_list_new();
    RK_FOREACH (const RkChain, chain, report->chains) {
        if (rk_chain_has_wait(chain, RK_WAIT_GPU_BARRIER) ||
            rk_chain_has_wait(chain, RK_WAIT_GPU)) {
            g_array_append_vals(list, &(RkChainEvidence){chain, rk_rank_set_copy(chain->ranks)}, 1);
        }
    }
    return list;
}
