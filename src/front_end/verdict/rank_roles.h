/* rank_roles.h: the ranks of a report, sorted by what their stacks show them doing. */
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
    RkRankSet *read;    /* Of all roles. */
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

/** Tests whether the calls in progress could complete each other. */
bool rk_rank_roles_could_match(const RkRankRoles *roles);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkRankRoles, rk_rank_roles_free)
