#include "front_end/render/envelope_text.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

enum {
    MAX_GROUPS = 4,
    MAX_LISTED = 3, // How many of a rank's messages, or of a summary's ranks, are named.
};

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
    if (envelope->operation == RK_OPERATION_SEND && envelope->local_peer >= 0) {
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
    const GPtrArray *first = rk_envelope_index_find(index, rk_rank_set_next(ranks, 0));
    RkEnvelope shared = first ? *(RkEnvelope *)first->pdata[0] : RK_ENVELOPE_INIT;
    size_t listed = 0;
    RK_FOREACH_RANK (rank, ranks) {
        const GPtrArray *envelopes = rk_envelope_index_find(index, rank);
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
        g_autofree char *text = describe_rank(rk_envelope_index_find(index, rank));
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
