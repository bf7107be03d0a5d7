/* thread_choice.h: the threads that a selection or a request names in each of its ranks. */
#pragma once

#include "common/model/schema.h"

typedef struct {
    RkRankSet *ranks;
    char *threads; /* See base/thread_set.h. */
} RkChosenThreads;

/** A rank is in one group at most. One that is in none is meant as a whole. */
typedef struct {
    GPtrArray *groups; /* RkChosenThreads, each with other threads. */
} RkThreadChoice;

/** What a request does with the threads that are chosen in a rank. */
typedef enum {
    RK_THREADS_IGNORED,
    RK_THREADS_EACH, /* It is served in each, and its answers have their numbers. */
    /* Unless one of them is selected already, the first is selected, and stays so. */
    RK_THREADS_SELECTED,
    RK_THREADS_SELECTED_IF_ANY, /* The same, but a rank that has none of them is served too. */
} RkThreadUse;

extern const RkSchema rk_chosen_threads_schema, rk_thread_choice_schema;
extern const RkEnum rk_thread_use_enum;

/** Adds the valid @threads to those of @ranks. *@choice is made if it is NULL. */
void rk_thread_choice_add(RkThreadChoice **choice, const RkRankSet *ranks, const char *threads);

/** Adds to *@choice what @other, which may be NULL, has for @ranks. */
void rk_thread_choice_add_all(RkThreadChoice **choice, const RkThreadChoice *other,
                              const RkRankSet *ranks);

/** Returns the threads of @rank, or NULL if it is meant as a whole. @choice may be NULL. */
const char *rk_thread_choice_find(const RkThreadChoice *choice, uint32_t rank);
