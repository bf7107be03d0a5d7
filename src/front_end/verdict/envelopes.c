#include "front_end/verdict/envelopes.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

enum {
    MAX_GROUPS = 4,
    MAX_LISTED = 3, // How many of a rank's messages, or of a summary's ranks, are named.
};

struct RkEnvelopeIndex {
    uint32_t size;
    const RkLabels *collectives;
    GHashTable *by_rank; // To a GPtrArray of the RkEnvelopes of the call at the rank's position.
};

static const GPtrArray *lookup(const RkEnvelopeIndex *index, uint32_t rank)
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
    const GPtrArray *envelopes = lookup(index, rank);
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
        const GPtrArray *envelopes = lookup(index, rank);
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

// Appends " (tag 7, MPI_COMM_WORLD)", or as much of it as is known.
static void append_context(GString *text, int32_t tag, const char *communicator)
{
    if (tag == RK_UNREAD && !communicator) {
        return;
    }
    g_string_append(text, " (");
    if (tag != RK_UNREAD) {
        g_string_append_printf(text, tag == RK_ANY ? "any tag" : "tag %d", tag);
        g_string_append(text, communicator ? ", " : "");
    }
    g_string_append_printf(text, "%s)", communicator ? communicator : "");
}

static void append_envelope(GString *text, const RkEnvelope *envelope)
{
    if (envelope->peer == RK_ANY) {
        g_string_append(text, " for any rank");
    } else if (envelope->peer >= 0) {
        g_string_append_printf(text, " for rank %d", envelope->peer);
    } else if (envelope->local_peer >= 0) {
        g_string_append_printf(text, " for rank %d of its communicator", envelope->local_peer);
    }
    if (is_send(envelope) && envelope->local_peer >= 0) {
        g_string_append(text, " to receive");
    }
    append_context(text, envelope->tag, envelope->communicator);
}

static char *describe_rank(const GPtrArray *envelopes)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; envelopes && i < MIN(envelopes->len, MAX_LISTED + 1); i++) {
        const RkEnvelope *envelope = envelopes->pdata[i];
        if (i > 0) {
            bool needs_one = rk_text_matches(envelope->call, "MPI_Waitany MPI_Waitsome");
            g_string_append(text, needs_one ? " or" : " and");
        }
        if (i < MAX_LISTED) {
            append_envelope(text, envelope);
        } else {
            g_string_append(text, " more");
        }
    }
    return g_string_free(text, false);
}

// Returns the first peers of @ranks, and the tag and communicator if all share them.
static char *summarise(const RkEnvelopeIndex *index, const RkRankSet *ranks)
{
    GString *text = g_string_new(NULL);
    const GPtrArray *first = lookup(index, rk_rank_set_next(ranks, 0));
    RkEnvelope shared = first ? *(RkEnvelope *)first->pdata[0] : RK_ENVELOPE_INIT;
    size_t listed = 0;
    RK_FOREACH_RANK (rank, ranks) {
        const GPtrArray *envelopes = lookup(index, rank);
        if (!envelopes) {
            shared = RK_ENVELOPE_INIT;
            continue;
        }
        RK_FOREACH (const RkEnvelope, envelope, envelopes) {
            shared.tag = envelope->tag == shared.tag ? shared.tag : RK_UNREAD;
            shared.communicator =
                envelope->communicator == shared.communicator ? shared.communicator : NULL;
            if (envelope->peer >= 0 && listed++ < MAX_LISTED) {
                g_string_append_printf(text, "%s%u for %d",
                                       listed > 1 ? ", " : " for various ranks: ", rank,
                                       envelope->peer);
            }
        }
    }
    g_string_append(text, listed > MAX_LISTED ? ", …" : "");
    append_context(text, shared.tag, shared.communicator);
    return g_string_free(text, false);
}

static RkLabels *describe_collective(const RkEnvelopeIndex *index, const RkPosition *position,
                                     const RkRankSet *ranks)
{
    RkLabels *groups = rk_labels_new();
    const char *site = position->in_mpi && !position->moving
                           ? rk_envelope_site(position->call, position->place.line)
                           : NULL;
    g_autoptr(RkRankSet) rest = rk_rank_set_copy(ranks);
    RK_FOREACH (const RkLabel, label, index->collectives->items) {
        if (label->kind != site || groups->items->len == MAX_GROUPS) {
            continue;
        }
        g_autoptr(RkRankSet) here = rk_rank_set_copy(rest);
        rk_rank_set_keep(here, label->ranks);
        rk_rank_set_remove_all(rest, here);
        if (!rk_rank_set_is_empty(here)) {
            rk_labels_add(groups, here, NULL, rk_text_intern_printf(" on %s", label->text));
        }
    }
    if (!rk_rank_set_is_empty(rest)) {
        rk_labels_add(groups, rest, NULL, "");
    }
    return groups;
}

RkLabels *rk_envelope_index_describe(const RkEnvelopeIndex *index, const RkPosition *position,
                                     const RkRankSet *ranks)
{
    if (position->kind == RK_MPI_COLLECTIVE || g_hash_table_size(index->by_rank) == 0) {
        return describe_collective(index, position, ranks);
    }
    g_autoptr(RkLabels) groups = rk_labels_new();
    RK_FOREACH_RANK (rank, ranks) {
        g_autofree char *text = describe_rank(lookup(index, rank));
        rk_labels_add_rank(groups, rank, NULL, text);
        if (groups->items->len > MAX_GROUPS) {
            g_autofree char *summary = summarise(index, ranks);
            RkLabels *one = rk_labels_new();
            rk_labels_add(one, ranks, NULL, summary);
            return one;
        }
    }
    return g_steal_pointer(&groups);
}
