#include "front_end/verdict/envelopes.h"

#include "common/base/scoped.h"

const GPtrArray *rk_envelope_index_find(const RkEnvelopeIndex *index, uint32_t rank)
{
    return g_hash_table_lookup(index->by_rank, GUINT_TO_POINTER(rank));
}

RkEnvelopeIndex *rk_envelope_index_new(const RkReport *report, const GPtrArray *positions)
{
    RkEnvelopeIndex *index = g_new(RkEnvelopeIndex, 1);
    *index = (RkEnvelopeIndex){
        report->size, report->collectives,
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    RK_FOREACH (RkPosition, position, positions) {
        if (position->in_mpi && position->kind != RK_MPI_COLLECTIVE && !position->moving &&
            report->envelopes->len) {
            RK_FOREACH_RANK (rank, position->ranks) {
                g_hash_table_insert(places, GUINT_TO_POINTER(rank), position);
            }
        }
    }
    RK_FOREACH_VALUE (RkEnvelope, envelope, report->envelopes) {
        gpointer key = GUINT_TO_POINTER(envelope->rank);
        const RkPosition *position = g_hash_table_lookup(places, key);
        if (position && position->call == envelope->call &&
            position->place.line == envelope->line) {
            if (!g_hash_table_contains(index->by_rank, key)) {
                g_hash_table_insert(index->by_rank, key, g_ptr_array_new());
            }
            g_ptr_array_add(g_hash_table_lookup(index->by_rank, key), envelope);
        }
    }
    return index;
}

void rk_envelope_index_free(RkEnvelopeIndex *index)
{
    if (index) {
        g_hash_table_unref(index->by_rank);
        g_free(index);
    }
}

// Returns the envelope of a rank that has exactly one, else NULL.
static const RkEnvelope *only_envelope(const RkEnvelopeIndex *index, uint32_t rank)
{
    const GPtrArray *envelopes = rk_envelope_index_find(index, rank);
    return envelopes && envelopes->len == 1 ? envelopes->pdata[0] : NULL;
}

static bool is_send(const RkEnvelope *envelope)
{
    return envelope->operation == RK_OPERATION_SEND;
}

RkRankSet *rk_envelope_index_peers(const RkEnvelopeIndex *index, const RkRankSet *ranks)
{
    g_autoptr(RkRankSet) peers = rk_rank_set_new();
    RK_FOREACH_RANK (rank, ranks) {
        const GPtrArray *envelopes = rk_envelope_index_find(index, rank);
        if (!envelopes) {
            return NULL;
        }
        RK_FOREACH (const RkEnvelope, envelope, envelopes) {
            if (envelope->peer < 0 || (uint32_t)envelope->peer >= MIN(index->size, RK_MAX_RANKS)) {
                return NULL;
            }
            rk_rank_set_add(peers, envelope->peer);
        }
    }
    return g_steal_pointer(&peers);
}

// An unknown peer or tag matches any. Ranks have different names for one communicator, so only
// MPI_COMM_WORLD can be told from the others.
static bool may_match(const RkEnvelope *send, const RkEnvelope *receive)
{
    bool has_comms = send->communicator && receive->communicator;
    return !is_send(receive) && (receive->peer < 0 || (uint32_t)receive->peer == send->rank) &&
           (receive->tag < 0 || send->tag < 0 || receive->tag == send->tag) &&
           (!has_comms || g_str_equal(send->communicator, "MPI_COMM_WORLD") ==
                              g_str_equal(receive->communicator, "MPI_COMM_WORLD"));
}

bool rk_envelope_index_rules_out_match(const RkEnvelopeIndex *index, const RkRankSet *ranks)
{
    RK_FOREACH_RANK (rank, ranks) {
        const RkEnvelope *own = only_envelope(index, rank);
        RkMpiCall call;
        if (!own || !rk_mpi_call_from_function(own->call, true, &call) ||
            call.kind == RK_MPI_EXCHANGE || (is_send(own) && own->peer < 0)) {
            return false;
        }
        const RkEnvelope *other = is_send(own) && rk_rank_set_contains(ranks, own->peer)
                                      ? only_envelope(index, own->peer)
                                      : NULL;
        if (other && may_match(own, other)) {
            return false;
        }
    }
    return true;
}
