/* rank_roles.h: the ranks of a report, sorted by what their stacks show them doing, and words for
 * that.
 */
#pragma once

#include "front_end/verdict/envelopes.h"

typedef enum {
    RK_ACTIVE,     /* Outside MPI, in a call that does not wait, or seen to move. */
    RK_PAIRED,     /* Waits for one peer or a few. */
    RK_COLLECTING, /* Waits in a collective. */
    RK_FINALIZING,
    RK_N_ROLES,
} RkRole;

typedef struct {
    const RkReport *report;
    GPtrArray *positions; /* RkPosition, smallest first. */
    RkEnvelopeIndex *envelopes;
    RkRankSet *ranks[RK_N_ROLES];
    RkRankSet *waiting; /* Paired or collecting. */
    RkRankSet *halted;  /* Unreached for a cause that keeps a rank from running. */
    uint32_t n_read;
    bool is_whole;       /* Otherwise any wait may be for a rank that was not read. */
    const char *library; /* That some ranks are in, or NULL. */
} RkRankRoles;

/** @report must outlive the result. */
RkRankRoles *rk_rank_roles_new(const RkReport *report);
void rk_rank_roles_free(RkRankRoles *roles);

RkRole rk_rank_roles_role(const RkPosition *position);

/** Returns the ranks that were read and are not among @ranks. */
RkRankSet *rk_rank_roles_all_but(const RkRankRoles *roles, const RkRankSet *ranks);

/**
 * Returns "rank 3 waits in MPI_Recv at halo.c:31", as exactly as holds for all @ranks, of which one
 * at least was read. Interned.
 */
const char *rk_rank_roles_say(const RkRankRoles *roles, const RkRankSet *ranks);

/** Adds @culprits to @verdict, each at its place. Returns @verdict. */
RkVerdict *rk_rank_roles_blame(const RkRankRoles *roles, RkVerdict *verdict,
                               const RkRankSet *culprits);

/** Adds to @verdict where every rank is, culprits first, and what limits the result. */
void rk_rank_roles_add_details(const RkRankRoles *roles, RkVerdict *verdict);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkRankRoles, rk_rank_roles_free)
