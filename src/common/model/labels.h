/* labels.h: texts that are said of ranks, each kept once with all the ranks it is said of. */
#pragma once

#include "common/base/rank_set.h"

typedef struct {
    RkRankSet *ranks;
    const char *kind; /* A word for scripts, or NULL. Interned. */
    const char *text; /* Interned. */
} RkLabel;

typedef struct {
    GPtrArray *items; /* RkLabel, in order of arrival. */
    GHashTable *index;
} RkLabels;

RkLabels *rk_labels_new(void);
void rk_labels_free(RkLabels *labels);

/** Returns the label that now has @ranks. */
RkLabel *rk_labels_add(RkLabels *labels, const RkRankSet *ranks, const char *kind,
                       const char *text);
void rk_labels_add_rank(RkLabels *labels, uint32_t rank, const char *kind, const char *text);
void rk_labels_add_all(RkLabels *labels, const RkLabels *other);

/** Returns the first label of @rank, or NULL. */
const RkLabel *rk_labels_find(const RkLabels *labels, uint32_t rank);

/** Returns the ranks with a label whose kind matches @kinds (see rk_text_matches), or any label. */
RkRankSet *rk_labels_ranks(const RkLabels *labels, const char *kinds);

/** Drops the ranks that are not in @ranks, and the labels that this leaves empty. */
void rk_labels_keep(RkLabels *labels, const RkRankSet *ranks);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLabels, rk_labels_free)
