#include "verdict/scene.h"

#include "base/scoped.h"
#include "base/text.h"

RkRole rk_scene_role(const RkPosition *position)
{
    if (position->moving || position->kind == RK_MPI_OTHER) {
        return RK_ACTIVE;
    }
    return position->kind == RK_MPI_COLLECTIVE ? RK_COLLECTING
           : position->kind == RK_MPI_FINALIZE ? RK_FINALIZING
                                               : RK_PAIRED;
}

RkScene *rk_scene_new(const RkReport *report)
{
    RkScene *scene = g_new(RkScene, 1);
    *scene = (RkScene){
        .report = report,
        .positions = rk_positions_find(report),
        .halted = rk_labels_ranks(report->unreached, "stopped uninterruptible exited"),
    };
    scene->envelopes = rk_envelope_index_new(report, scene->positions);
    for (RkRole role = 0; role < RK_N_ROLES; role++) {
        scene->ranks[role] = rk_rank_set_new();
    }
    RK_FOREACH (const RkPosition, position, scene->positions) {
        rk_rank_set_add_all(scene->ranks[rk_scene_role(position)], position->ranks);
        scene->n_read += rk_rank_set_count(position->ranks);
        scene->library = position->library ? position->library : scene->library;
    }
    scene->is_whole = scene->n_read >= report->size;
    scene->waiting = rk_rank_set_copy(scene->ranks[RK_PAIRED]);
    rk_rank_set_add_all(scene->waiting, scene->ranks[RK_COLLECTING]);
    return scene;
}

void rk_scene_free(RkScene *scene)
{
    if (scene) {
        rk_envelope_index_free(scene->envelopes);
        g_ptr_array_unref(scene->positions);
        for (RkRole role = 0; role < RK_N_ROLES; role++) {
            rk_rank_set_free(scene->ranks[role]);
        }
        rk_rank_set_free(scene->waiting);
        rk_rank_set_free(scene->halted);
        g_free(scene);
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
static const char *say_peer(const RkScene *scene, const RkRankSet *ranks)
{
    g_autoptr(RkRankSet) peers = rk_envelope_index_peers(scene->envelopes, ranks);
    return peers && rk_rank_set_count(peers) == 1
               ? rk_text_intern_printf(" for rank %u", rk_rank_set_next(peers, 0))
               : "";
}

const char *rk_scene_say(const RkScene *scene, const RkRankSet *ranks)
{
    const RkPosition *first = NULL;
    bool one_place = true, one_call = true, all_wait = true, all_outside = true, all_move = true;
    RK_FOREACH (const RkPosition, position, scene->positions) {
        if (rk_rank_set_intersects(position->ranks, ranks)) {
            first = first ? first : position;
            one_place &= rk_frame_same_place(&first->place, &position->place);
            one_call &= position->in_mpi && position->call == first->call;
            all_wait &= rk_scene_role(position) != RK_ACTIVE;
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
            one_call ? first->call : rk_text_intern_printf("various %s calls", scene->library),
            where, say_peer(scene, ranks));
    }
    if (all_move) {
        return rk_text_intern_printf("%s %s moving%s%s", who, rk_agree(ranks, "keeps", "keep"),
                                     *where ? ", now" : "", where);
    }
    const char *state = !all_outside     ? " active"
                        : scene->library ? rk_text_intern_printf(" outside %s", scene->library)
                        : *where         ? ""
                                         : " elsewhere";
    return rk_text_intern_printf("%s %s%s%s", who, rk_agree(ranks, "is", "are"), state, where);
}

RkVerdict *rk_scene_blame(const RkScene *scene, RkVerdict *verdict, const RkRankSet *culprits)
{
    RK_FOREACH (const RkPosition, position, scene->positions) {
        g_autoptr(RkRankSet) here = ranks_at(position, culprits);
        if (!rk_rank_set_is_empty(here)) {
            rk_verdict_add_culprit(verdict, here, &position->place);
        }
    }
    return verdict;
}

RkRankSet *rk_scene_all_but(const RkScene *scene, const RkRankSet *ranks)
{
    RkRankSet *rest = rk_rank_set_new();
    for (RkRole role = 0; role < RK_N_ROLES; role++) {
        rk_rank_set_add_all(rest, scene->ranks[role]);
    }
    rk_rank_set_remove_all(rest, ranks);
    return rest;
}

// Describes those of @ranks that are at @position.
static void add_detail(const RkScene *scene, RkVerdict *verdict, const RkPosition *position,
                       const RkRankSet *ranks, bool are_culprits)
{
    g_autoptr(RkRankSet) here = ranks_at(position, ranks);
    bool is_singled_out = are_culprits && !rk_rank_set_equal(here, position->ranks);
    g_autoptr(RkLabels) groups = rk_envelope_index_describe(scene->envelopes, position, here);
    RK_FOREACH (const RkLabel, group, groups->items) {
        RkPosition part = *position;
        part.ranks = group->ranks;
        part.target = group->text;
        g_autofree char *state = rk_position_describe(&part, scene->library);
        g_autofree char *text = g_strconcat(
            state,
            is_singled_out ? rk_agree(here, ", and is waited for", ", and are waited for") : "",
            NULL);
        rk_verdict_add_detail(verdict, group->ranks, text, &position->place);
    }
}

void rk_scene_add_details(const RkScene *scene, RkVerdict *verdict)
{
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(verdict);
    g_autoptr(RkRankSet) others = rk_scene_all_but(scene, culprits);
    RK_FOREACH (const RkPosition, position, scene->positions) {
        add_detail(scene, verdict, position, culprits, true);
    }
    RK_FOREACH (const RkPosition, position, scene->positions) {
        add_detail(scene, verdict, position, others, false);
    }
    if (!scene->is_whole) {
        verdict->summary = rk_text_intern_printf(
            "%s Only %u of the %u ranks %s read.", verdict->summary, scene->n_read,
            scene->report->size, scene->n_read == 1 ? "was" : "were");
    }
    if (scene->report->samples == 1 && scene->report->hosts->items->len > 0) {
        verdict->advice = rk_text_intern("One look cannot tell a hang from a slow moment; "
                                         "--samples 5 shows which ranks move.");
    }
}
