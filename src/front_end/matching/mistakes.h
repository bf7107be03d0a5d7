/* mistakes.h: what `rankle check --tool mpi` has found in one process, as facts. */
#pragma once

#include "common/model/frame.h"
#include "common/rank_interface/mpi_trace.h"

enum {
    RK_MAX_PARTIES = 3,
};

/** Equal sites of all ranks are one object. */
typedef struct {
    const char *call; /* Interned. */
    GArray *frames;   /* RkFrame, innermost first. A native one has only its module and offset. */
} RkCallSite;

/** A call that has a part in a mistake. */
typedef struct {
    int rank;
    const RkCallSite *site; /* NULL if there is none. */
} RkRankCall;

/** Texts are interned. The problem says what the numbers and the first other call are. */
typedef struct {
    RkProblem problem;
    RkRankCall own, others[RK_MAX_PARTIES];
    int64_t numbers[3];
    const char *argument;
    const char *variable, *declared_type;
    bool is_echo; /* Another rank's mistake is the same one, and counts for both. */
    int64_t count;
} RkMpiMistake;

typedef struct {
    GPtrArray *list; /* In the order in which they were found. */
    GHashTable *set;
} RkMistakes;

void rk_mistakes_init(RkMistakes *mistakes);
void rk_mistakes_clear(RkMistakes *mistakes);

/** Adds a copy of @mistake, or only counts it if one has its problem and its site. */
void rk_mistakes_add(RkMistakes *mistakes, const RkMpiMistake *mistake);
