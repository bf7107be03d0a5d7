/* excerpt.h: the first and the last pieces of a text that may grow without end. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    size_t limit; /* Each end has at most so many bytes, or else a single piece. */
    GString *start;
    GQueue end; /* Pieces, which only excerpt.c reads. */
    size_t end_bytes;
    uint64_t n_cut; /* How many items are missing between the two ends. */
} RkExcerpt;

RkExcerpt *rk_excerpt_new(size_t limit);
void rk_excerpt_free(RkExcerpt *excerpt);

/** Adds a piece, which is kept or cut as a whole. It has @n_items of what the caller counts. */
void rk_excerpt_add(RkExcerpt *excerpt, const char *text, uint64_t n_items);

/** Returns what follows the start and the cut. */
char *rk_excerpt_join_end(const RkExcerpt *excerpt);
