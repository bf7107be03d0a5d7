#include "front_end/verdict/rank_roles.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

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
        .halted = rk_labels_ranks_with(
            report->unreached,
            RK_CAUSES(RK_UNREACHED_STOPPED, RK_UNREACHED_UNINTERRUPTIBLE, RK_UNREACHED_EXITED)),
    };
    roles->envelopes = rk_envelope_index_new(report, roles->positions);
    for (RkRole role = 0; role < RK_N_ROLES; role++) {
        roles->ranks[role] = rk_rank_set_new();
    }
    RK_FOREACH (const RkPosition, position, roles->positions) {
        rk_rank_set_add_all(roles->ranks[rk_rank_roles_role(position)], position->ranks);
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
        rk_rank_set_free(roles->halted);
        g_free(roles);
    }
}

// Returns those of @ranks that are at @position.
static RkRankSet *ranks_at(const RkPosition *position, const RkRankSet *ranks)
{
    RkRankSet *common = rk_rank_set_copy(position->ranks);
    rk_rank_set_keep(common, ranks);
    return common;
}

// Returns " for rank 4" if that is whom all of @ranks wait for, else "".
static const char *say_peer(const RkRankRoles *roles, const RkRankSet *ranks)
{
    g_autoptr(RkRankSet) peers = rk_envelope_index_peers(roles->envelopes, ranks);
    return peers && rk_rank_set_count(peers) == 1
               ? rk_text_intern_printf(" for rank %u", rk_rank_set_next(peers, 0))
               : "";
}

const char *rk_rank_roles_say(const RkRankRoles *roles, const RkRankSet *ranks)
{
    const RkPosition *first = NULL;
    bool one_place = true, one_call = true, all_wait = true, all_outside = true, all_move = true;
    RK_FOREACH (const RkPosition, position, roles->positions) {
        if (rk_rank_set_intersects(position->ranks, ranks)) {
            first = first ? first : position;
            one_place &= rk_frame_same_place(&first->place, &position->place);
            one_call &= position->in_mpi && position->call == first->call;
            all_wait &= rk_rank_roles_role(position) != RK_ACTIVE;
            all_outside &= !position->in_mpi && !position->moving;
            all_move &= position->moving;
        }
    }
    g_assert(first);
    g_autofree char *who = rk_rank_set_describe(ranks);
    g_autofree char *where = one_place ? rk_place_phrase(&first->place) : g_strdup("");
    if (all_wait) {
        return rk_text_intern_printf(
            "%s %s in %s%s%s", who, rk_agree(ranks, "waits", "wait"),
            one_call ? first->call : rk_text_intern_printf("various %s calls", roles->library),
            where, say_peer(roles, ranks));
    }
    if (all_move) {
        return rk_text_intern_printf("%s %s moving%s%s", who, rk_agree(ranks, "keeps", "keep"),
                                     *where ? ", now" : "", where);
    }
    const char *state = !all_outside     ? " active"
                        : roles->library ? rk_text_intern_printf(" outside %s", roles->library)
                        : *where         ? ""
                                         : " elsewhere";
    return rk_text_intern_printf("%s %s%s%s", who, rk_agree(ranks, "is", "are"), state, where);
}

RkVerdict *rk_rank_roles_blame(const RkRankRoles *roles, RkVerdict *verdict,
                               const RkRankSet *culprits)
{
    RK_FOREACH (const RkPosition, position, roles->positions) {
        g_autoptr(RkRankSet) here = ranks_at(position, culprits);
        if (!rk_rank_set_is_empty(here)) {
            rk_verdict_add_culprit(verdict, here, &position->place);
        }
    }
    return verdict;
}

RkRankSet *rk_rank_roles_all_but(const RkRankRoles *roles, const RkRankSet *ranks)
{
    RkRankSet *rest = rk_rank_set_new();
    for (RkRole role = 0; role < RK_N_ROLES; role++) {
        rk_rank_set_add_all(rest, roles->ranks[role]);
    }
    rk_rank_set_remove_all(rest, ranks);
    return rest;
}

// Describes those of @ranks that are at @position.
static void add_detail(const RkRankRoles *roles, RkVerdict *verdict, const RkPosition *position,
                       const RkRankSet *ranks, bool are_culprits)
{
    g_autoptr(RkRankSet) here = ranks_at(position, ranks);
    bool is_singled_out = are_culprits && !rk_rank_set_equal(here, position->ranks);
    g_autoptr(RkLabels) groups = rk_envelope_index_describe(roles->envelopes, position, here);
    RK_FOREACH (const RkLabel, group, groups->items) {
        RkPosition part = *position;
        part.ranks = group->ranks;
        part.target = group->text;
        g_autofree char *state = rk_position_describe(&part, roles->library);
        g_autofree char *text = g_strconcat(
            state,
            is_singled_out ? rk_agree(here, ", and is waited for", ", and are waited for") : "",
            NULL);
        rk_verdict_add_detail(verdict, group->ranks, text, &position->place);
    }
}

void rk_rank_roles_add_details(const RkRankRoles *roles, RkVerdict *verdict)
{
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(verdict);
    g_autoptr(RkRankSet) others = rk_rank_roles_all_but(roles, culprits);
    RK_FOREACH (const RkPosition, position, roles->positions) {
        add_detail(roles, verdict, position, culprits, true);
    }
    RK_FOREACH (const RkPosition, position, roles->positions) {
        add_detail(roles, verdict, position, others, false);
    }
    if (!roles->is_whole) {
        verdict->summary = rk_text_intern_printf(
            "%s Only %u of the %u ranks %s read.", verdict->summary, roles->n_read,
            roles->report->size, roles->n_read == 1 ? "was" : "were");
    }
    if (roles->report->samples == 1 && roles->report->hosts->items->len > 0) {
        verdict->advice = rk_text_intern("One look cannot tell a hang from a slow moment; "
                                         "--samples 5 shows which ranks move.");
    }
}
