/* collective_causes.h: the mistakes in collectives that lead to a hang. */
#pragma once

#include "front_end/verdict/call_fact.h"
#include "front_end/verdict/history.h"

/** Two sides made different calls as one collective. */
typedef struct {
    int64_t collective; /* Its number on the communicator. */
    /* The culprits' call and the others'. One that is forgotten has only its ranks. */
    RkCallFact call, other;
    RkCallDifference difference;
    int64_t surplus;     /* How many calls are extra or skipped; 0 if that is unknown. */
    int64_t hangs_at;    /* The number of the collective in which ranks wait, or 0. */
    bool parted_earlier; /* At some time before @collective, the oldest that is remembered. */
    bool is_even;        /* Neither side is a majority. */
    bool in_same_call;   /* Both calls are made for the same call of a library. */
    /* With @parted_earlier: the one line from which the sides have not called equally often, or
     * NULL; and how often the culprits and the others have. */
    RkCallFact *uneven;
    int64_t times, other_times;
} RkPartingFacts;

/** Some ranks wait in a collective that others have not called. */
typedef struct {
    int64_t collective;
    RkCallFact call;
    RkRankSet *missing;
    int64_t times; /* How often the waiting ranks have called from that line, and the others. */
    int64_t missing_times;
    RkCallFact *instead; /* A collective on another communicator in which those wait, or NULL. */
    bool in_same_call;   /* The missing ranks are in the same call of a library as the others. */
    bool is_early;       /* Most ranks are missing, and wait for the few that have made the call. */
    RkCallFact *route; /* If @call is made in a wrapper: the same, at the line that called that. */
} RkMissingFacts;

extern const RkSchema rk_parting_facts_schema, rk_missing_facts_schema;

/** Both are RkCauseFinders. */
RkCause *rk_find_parting(const RkCauseSearch *search);
RkCause *rk_find_missing_collective(const RkCauseSearch *search);

/**
 * Returns a parting after which collectives of @rank, which has failed, were paired against MPI's
 * rules; or NULL. @ranks has @size entries, and may be NULL.
 */
RkCause *rk_find_parting_before_failure(const RkReport *report, const RkRankState *ranks,
                                        uint32_t size, uint32_t rank);
