#include "front_end/verdict/rank_roles.h"

#include "common/base/scoped.h"

RkRole rk_rank_roles_role(const RkPosition *position)
{
    if (position->moving || position->kind == RK_MPI_OTHER) {
        return RK_ACTIVE;
    }
    return position->kind == RK_MPI_COLLECTIVE ? RK_COLLECTING
           : position->kind == RK_MPI_FINALIZE ? RK_FINALIZING
                                               : RK_PAIRED;
}

RkRankRoles *rk_rank_roles_new(const RkReport *report)
{
    RkRankRoles *roles = g_new(RkRankRoles, 1);
    *roles = (RkRankRoles){
        .report = report,
        .positions = rk_positions_find(report),
        .read = rk_rank_set_new(),
    };
    roles->envelopes = rk_envelope_index_new(report, roles->positions);
    for (RkRole role = 0; role < RK_N_ROLES; role++) {
        roles->ranks[role] = rk_rank_set_new();
    }
    RK_FOREACH (const RkPosition, position, roles->positions) {
        rk_rank_set_add_all(roles->ranks[rk_rank_roles_role(position)], position->ranks);
        rk_rank_set_add_all(roles->read, position->ranks);
        roles->n_read += rk_rank_set_count(position->ranks);
        roles->library = position->library ? position->library : roles->library;
    }
    roles->is_whole = roles->n_read >= report->size;
    roles->waiting = rk_rank_set_copy(roles->ranks[RK_PAIRED]);
    rk_rank_set_add_all(roles->waiting, roles->ranks[RK_COLLECTING]);
    return roles;
}

void rk_rank_roles_free(RkRankRoles *roles)
{
    if (roles) {
        rk_envelope_index_free(roles->envelopes);
        g_ptr_array_unref(roles->positions);
        for (RkRole role = 0; role < RK_N_ROLES; role++) {
            rk_rank_set_free(roles->ranks[role]);
        }
        rk_rank_set_free(roles->waiting);
        rk_rank_set_free(roles->read);
        g_free(roles);
    }
}

RkRankSet *rk_rank_roles_all_but(const RkRankRoles *roles, const RkRankSet *ranks)
{
    RkRankSet *rest = rk_rank_set_copy(roles->read);
    rk_rank_set_remove_all(rest, ranks);
    return rest;
}

bool rk_rank_roles_could_match(const RkRankRoles *roles)
{
    uint32_t senders = 0, receivers = 0;
    const char *collective = NULL;
    bool one_collective = true;
    RK_FOREACH (const RkPosition, position, roles->positions) {
        senders += position->kind == RK_MPI_SEND || position->kind == RK_MPI_EXCHANGE;
        receivers += position->kind == RK_MPI_RECEIVE || position->kind == RK_MPI_EXCHANGE;
        if (position->kind == RK_MPI_COLLECTIVE) {
            one_collective &= !collective || collective == position->call;
            collective = position->call;
        }
    }
    if (rk_rank_set_count(roles->ranks[RK_PAIRED]) == 0) {
        return one_collective;
    }
    return senders && receivers && rk_rank_set_count(roles->ranks[RK_PAIRED]) > 1 &&
           !rk_envelope_index_rules_out_match(roles->envelopes, roles->ranks[RK_PAIRED]);
}
