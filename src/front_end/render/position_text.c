#include "front_end/render/position_text.h"

#include "front_end/render/wait_phrases.h"
#include "node/symbols/names.h"

const char *rk_agree(const RkRankSet *ranks, const char *singular, const char *plural)
{
    return rk_rank_set_count(ranks) == 1 ? singular : plural;
}

char *rk_position_describe(const RkPosition *position, const char *library)
{
    const RkRankSet *ranks = position->ranks;
    const char *function = rk_name_shorten(position->place.function);
    const char *call = rk_name_shorten(position->call);
    bool waits = position->in_mpi && position->kind != RK_MPI_OTHER;
    GString *text =
        g_string_new(position->has_raised ? "raised an exception"
                     : position->moving   ? rk_agree(ranks, "moves, and is", "move, and are")
                     : waits              ? rk_agree(ranks, "waits", "wait")
                                          : rk_agree(ranks, "is", "are"));
    if (!position->in_mpi && library) {
        g_string_append_printf(text, " outside %s,", library);
    }
    const char *innermost = call ? call : function ? function : position->place.module;
    g_string_append_printf(text, " in %s%s", innermost ? innermost : "unknown code",
                           position->target ? position->target : "");
    RkOrigin library_call = {position->origin.call}, circumstance = position->origin;
    circumstance.call = NULL;
    g_autofree char *inside = rk_phrase_origin(&library_call),
                    *how = rk_phrase_origin(&circumstance);
    g_string_append(text, inside);
    if (call && function && function != circumstance.function) {
        g_string_append_printf(text, ", called by %s", function);
    }
    g_string_append(text, how);
    return g_string_free(text, false);
}

char *rk_place_phrase(const RkFrame *place)
{
    g_autofree char *line = rk_frame_format_line(place);
    if (line) {
        return g_strdup_printf(" at %s", line);
    }
    return place->function ? g_strdup_printf(" in %s", rk_name_shorten(place->function))
                           : g_strdup("");
}
