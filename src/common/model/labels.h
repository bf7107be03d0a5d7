/* labels.h: texts that are said of ranks, each kept once with all the ranks it is said of. */
#pragma once

#include "common/base/rank_set.h"
#include "common/model/unreached.h"

typedef struct {
    RkRankSet *ranks;
    const char *kind;       /* What the text is about, such as a variable; or NULL. Interned. */
    const char *text;       /* Interned. */
    RkUnreachedCause cause; /* In a list of unreached ranks. */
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
void rk_labels_add_cause(RkLabels *labels, const RkRankSet *ranks, RkUnreachedCause cause,
                         const char *text);
void rk_labels_add_rank_cause(RkLabels *labels, uint32_t rank, RkUnreachedCause cause,
                              const char *text);
RkLabel *rk_labels_add_copy(RkLabels *labels, const RkLabel *label);
void rk_labels_add_all(RkLabels *labels, const RkLabels *other);

/** Returns the first label of @rank, or NULL. */
const RkLabel *rk_labels_find(const RkLabels *labels, uint32_t rank);

/** Returns the ranks that have a label. */
RkRankSet *rk_labels_ranks(const RkLabels *labels);

/** Returns the ranks whose label has one of @causes, which end in RK_UNREACHED_NONE; NULL stands
 * for any. */
RkRankSet *rk_labels_ranks_with(const RkLabels *labels, const RkUnreachedCause *causes);

/** Makes such a list. */
#define RK_CAUSES(...) ((const RkUnreachedCause[]){__VA_ARGS__, RK_UNREACHED_NONE})

/** Drops the ranks that are not in @ranks, and the labels that this leaves empty. */
void rk_labels_keep(RkLabels *labels, const RkRankSet *ranks);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLabels, rk_labels_free)
