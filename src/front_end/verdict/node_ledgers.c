#include "front_end/verdict/node_ledgers.h"

#include "common/base/scoped.h"
#include "common/model/ledger_pack.h"

typedef struct {
    void *node;
    RkLedgerSummary summary;
    int64_t answered_us; // The round of @summary.
    GArray *states;      // From rk_ledgers_unpack(); or NULL.
    int64_t known_us;    // The last round as of which @states has all the settled ranks.
    bool is_awaited;
} Node;

struct RkNodeLedgers {
    RkLedgerSource source;
    GPtrArray *nodes;   // Node
    GHashTable *by_key; // The same, by Node.node.
    int64_t round_us;
    RkLedgerSummary total;
};

static void forget_states(Node *node)
{
    g_clear_pointer(&node->states, g_array_unref);
    node->known_us = 0;
}

static void node_free(gpointer node)
{
    forget_states(node);
    g_free(node);
}

RkNodeLedgers *rk_node_ledgers_new(RkLedgerSource source)
{
    RkNodeLedgers ledgers = {source, g_ptr_array_new_with_free_func(node_free),
                             g_hash_table_new(NULL, NULL)};
    return g_memdup2(&ledgers, sizeof ledgers);
}

void rk_node_ledgers_free(RkNodeLedgers *ledgers)
{
    g_ptr_array_unref(ledgers->nodes);
    g_hash_table_unref(ledgers->by_key);
    g_free(ledgers);
}

static Node *obtain_node(RkNodeLedgers *ledgers, void *key)
{
    Node *node = g_hash_table_lookup(ledgers->by_key, key);
    if (!node) {
        node = g_memdup2(&(Node){key}, sizeof *node);
        g_ptr_array_add(ledgers->nodes, node);
        g_hash_table_insert(ledgers->by_key, key, node);
    }
    return node;
}

static void add_to_total(RkLedgerSummary *total, const RkLedgerSummary *part)
{
    total->progress = (int64_t)((uint64_t)total->progress + (uint64_t)part->progress);
    total->is_mixed |= part->is_mixed || part->size > RK_MAX_RANKS ||
                       (total->size && part->size && total->size != part->size);
    total->size = MAX(total->size, part->size);
    total->n_still += part->n_still;
    total->n_settled += part->n_settled;
    total->n_waiting += part->n_waiting;
    total->n_unsent += part->n_unsent;
    if (part->fewest_needed &&
        (!total->fewest_needed || part->fewest_needed < total->fewest_needed)) {
        total->fewest_needed = part->fewest_needed;
    }
    total->changed_us = MAX(total->changed_us, part->changed_us);
    total->steady_us = MAX(total->steady_us, part->steady_us);
}

static void update_node(RkNodeLedgers *ledgers, Node *node, const RkLedgerSummary *summary)
{
    // A node that was silent for some rounds tells of a change that is older than this round.
    if (summary->changed_us != node->summary.changed_us) {
        ledgers->total.changed_us = ledgers->round_us;
    }
    node->summary = *summary;
    node->answered_us = ledgers->round_us;
    if (summary->n_settled == 0) {
        forget_states(node);
    }
    if (summary->changed_us <= node->known_us) {
        node->known_us = ledgers->round_us;
    }
    add_to_total(&ledgers->total, summary);
}

RkLedgerSummary rk_node_ledgers_add_round(RkNodeLedgers *ledgers, const GArray *summaries,
                                          int64_t round_us)
{
    ledgers->round_us = round_us;
    ledgers->total = (RkLedgerSummary){.changed_us = ledgers->total.changed_us};
    RK_FOREACH_VALUE (const RkNodeSummary, entry, summaries) {
        update_node(ledgers, obtain_node(ledgers, entry->node), &entry->summary);
    }
    for (guint i = ledgers->nodes->len; i-- > 0;) {
        const Node *node = ledgers->nodes->pdata[i];
        if (node->answered_us != round_us) {
            ledgers->total.changed_us = round_us;
            g_hash_table_remove(ledgers->by_key, node->node);
            g_ptr_array_remove_index_fast(ledgers->nodes, i);
        }
    }
    return ledgers->total;
}

static void take_states(void *key, const RkLedgersReply *reply, void *taker)
{
    const RkNodeLedgers *ledgers = taker;
    Node *node = g_hash_table_lookup(ledgers->by_key, key);
    GArray *states = node && reply->states ? rk_ledgers_unpack(reply->states) : NULL;
    if (!states) {
        return;
    }
    for (guint i = 0; reply->kept && node->states && i < node->states->len; i++) {
        RkRankState *old = &g_array_index(node->states, RkRankState, i);
        if (rk_rank_set_contains(reply->kept, old->ledger->rank)) {
            g_array_append_val(states, *old);
            old->ledger = NULL;
        }
    }
    forget_states(node);
    *node = (Node){key, node->summary, node->answered_us, states, ledgers->round_us};
}

static bool lacks(const RkNodeLedgers *ledgers, const Node *node, RkLedgerChoice choice)
{
    return choice >= RK_LEDGERS_ALL || node->known_us != ledgers->round_us ||
           (choice == RK_LEDGERS_STILL && node->summary.n_still > node->summary.n_settled);
}

static void ask_for_states(RkNodeLedgers *ledgers, RkLedgerChoice choice)
{
    RkLedgersRequest request = {.choice = choice, .known_us = ledgers->round_us};
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    RK_FOREACH (Node, node, ledgers->nodes) {
        node->is_awaited = lacks(ledgers, node, choice);
        if (node->is_awaited) {
            request.known_us = MIN(request.known_us, node->known_us);
            g_ptr_array_add(asked, node->node);
        }
    }
    if (asked->len > 0 && ledgers->source.ask) {
        ledgers->source.ask(&request, asked, take_states, ledgers, ledgers->source.data);
    }
    RK_FOREACH (Node, node, ledgers->nodes) {
        // A fresh copy does not show which ranks have settled.
        node->known_us = choice == RK_LEDGERS_FRESH ? 0 : node->known_us;
        if (node->is_awaited) {
            forget_states(node);
        }
    }
}

// Returns false if a ledger is of another MPI_COMM_WORLD.
static bool place_states(const RkNodeLedgers *ledgers, const Node *node, RkLedgerChoice choice,
                         RkRankState *ranks)
{
    // Unless the node has just been asked, the ranks that had not settled may have moved since.
    bool takes_all = choice != RK_LEDGERS_SETTLED && lacks(ledgers, node, choice);
    RK_FOREACH_VALUE (const RkRankState, state, node->states) {
        if (state->ledger->size != ledgers->total.size || ranks[state->ledger->rank].ledger) {
            return false;
        }
        if (takes_all || state->settled) {
            ranks[state->ledger->rank] = *state;
        }
    }
    return true;
}

RkRankState *rk_node_ledgers_fetch(RkNodeLedgers *ledgers, RkLedgerChoice choice, uint32_t *size)
{
    *size = 0;
    if (ledgers->total.is_mixed || ledgers->total.size == 0) {
        return NULL;
    }
    ask_for_states(ledgers, choice);
    g_autofree RkRankState *ranks = g_new0(RkRankState, ledgers->total.size);
    RK_FOREACH (const Node, node, ledgers->nodes) {
        if (node->states && !place_states(ledgers, node, choice, ranks)) {
            return NULL;
        }
    }
    *size = ledgers->total.size;
    return g_steal_pointer(&ranks);
}

static void take_run_time(void *node G_GNUC_UNUSED, const RkLedgersReply *reply, void *parts)
{
    if (reply->has_run) {
        g_ptr_array_add(parts, rk_rank_set_copy(reply->has_run));
    }
}

RkRankSet *rk_node_ledgers_ask_run_time(RkNodeLedgers *ledgers, int64_t run_us, int64_t since_us)
{
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    RK_FOREACH (const Node, node, ledgers->nodes) {
        if (node->summary.n_waiting > 0) {
            g_ptr_array_add(asked, node->node);
        }
    }
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)rk_rank_set_free);
    ledgers->source.ask(&(RkLedgersRequest){.run_us = run_us, .run_since_us = since_us}, asked,
                        take_run_time, parts, ledgers->source.data);
    return rk_rank_set_join((const RkRankSet *const *)parts->pdata, parts->len);
}
