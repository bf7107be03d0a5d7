/* rank_set.h: sets of ranks, stored as sorted ranges. Not thread-safe. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** Ranks are below this. It bounds what a file, a message or a target can make us allocate. */
#define RK_MAX_RANKS (UINT32_C(1) << 24)
#define RK_NO_RANK UINT32_MAX

typedef struct RkRankSet RkRankSet;

RkRankSet *rk_rank_set_new(void);
RkRankSet *rk_rank_set_new_single(uint32_t rank);
RkRankSet *rk_rank_set_copy(const RkRankSet *set);

/** Returns the union of @count @sets. For many that interleave, it beats adding them in turn. */
RkRankSet *rk_rank_set_join(const RkRankSet *const *sets, size_t count);

/** Frees @set, which may be NULL. */
void rk_rank_set_free(RkRankSet *set);

/**
 * Parses a list such as "0-3,8", "0..3,8" or "0-4092:4" for a job of @n_ranks ranks.
 *
 * Returns: a set the caller owns, or NULL with RK_ERROR_USAGE if @text is malformed or names a
 * rank outside the job. The empty string is the empty set.
 */
RkRankSet *rk_rank_set_parse(const char *text, uint32_t n_ranks, GError **error);

/** Returns the text that rk_rank_set_parse() reads, with strides for eight or more members. */
char *rk_rank_set_format(const RkRankSet *set);

/** Like rk_rank_set_format(), but ends in "…" where the text would pass @max_chars. */
char *rk_rank_set_format_short(const RkRankSet *set, size_t max_chars);

/** Returns "rank 3", "ranks 0-2", or for a long list "512 ranks (0,3,4,…)". */
char *rk_rank_set_describe(const RkRankSet *set);

void rk_rank_set_add(RkRankSet *set, uint32_t rank);
void rk_rank_set_add_range(RkRankSet *set, uint32_t first, uint32_t last);
void rk_rank_set_add_all(RkRankSet *set, const RkRankSet *other);
void rk_rank_set_remove_all(RkRankSet *set, const RkRankSet *other);
/** Removes the ranks that are not in @other. */
void rk_rank_set_keep(RkRankSet *set, const RkRankSet *other);

/** Tests membership in time logarithmic in the number of ranges. */
bool rk_rank_set_contains(const RkRankSet *set, uint32_t rank);
bool rk_rank_set_intersects(const RkRankSet *a, const RkRankSet *b);
bool rk_rank_set_is_subset(const RkRankSet *part, const RkRankSet *whole);
bool rk_rank_set_equal(const RkRankSet *a, const RkRankSet *b);
bool rk_rank_set_is_empty(const RkRankSet *set);
uint32_t rk_rank_set_count(const RkRankSet *set);

/** Returns the lowest member that is at least @from, or RK_NO_RANK. */
uint32_t rk_rank_set_next(const RkRankSet *set, uint32_t from);

/** Orders sets for display: the smaller first, then the one with the lower first rank. */
int rk_rank_set_compare(const RkRankSet *a, const RkRankSet *b);

// NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be parenthesised.
#define RK_FOREACH_RANK(rank, set)                                                                 \
    for (uint32_t rank = rk_rank_set_next((set), 0); rank != RK_NO_RANK;                           \
         rank = rk_rank_set_next((set), rank + 1))
// NOLINTEND(bugprone-macro-parentheses)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkRankSet, rk_rank_set_free)
