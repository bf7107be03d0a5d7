/* call_fact.h: an MPI call that a cause cites. Strings are interned. */
#pragma once

#include "front_end/verdict/cause_finders.h"

typedef struct {
    RkRankSet *ranks; /* Who made it. */
    const char *call, *communicator;
    int32_t root;      /* Of a collective, within its communicator; or negative. */
    int32_t peer, tag; /* Of a message; -1 for any. */
    int64_t count;     /* Of elements; 0 if unknown. */
    int64_t bytes;     /* Negative if unknown. */
    const char *datatype, *reduction;

    bool is_in_progress; /* The ranks still wait in it. */

    RkFrame place; /* The user's line. All zero if unknown. */
    RkOrigin origin;
    /* Set only against another call. @place is then the innermost line in which their paths differ,
     * and these are the outermost such line and the innermost of all, unless they are @place too.
     */
    RkFrame caller, inner;
} RkCallFact;

extern const RkSchema rk_call_fact_schema;

/** Describes @op of @rank, which @ranks have made alike. The fact borrows @ranks. */
RkCallFact rk_call_fact_make(const RkCauseSearch *search, uint32_t rank, const RkMpiOperation *op,
                             RkRankSet *ranks);

/** Makes @fact, whose call was made at @site, show how it differs from one at @other. */
void rk_call_fact_contrast(RkCallFact *fact, RkSite site, RkSite other);

/**
 * If the line of the site @id is reached from other @sites too, moves @fact to the line that called
 * its function. Its caller is then the outermost line that is not on the @other stack, which may be
 * NULL. Returns whether it has moved.
 */
bool rk_call_fact_trace(RkCallFact *fact, const GArray *sites, uint32_t id, const RkStack *other);

/**
 * Returns by how many lines @site comes after @other in the function in which their paths part; or
 * 0 if that is not known. A callback comes before the library's call that has run it.
 */
int64_t rk_site_distance(RkSite site, RkSite other);
