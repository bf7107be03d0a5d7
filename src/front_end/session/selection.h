/* selection.h: some ranks of some applications, as in `$a{0..3},$b`. */
#pragma once

#include "front_end/session/app.h"

typedef struct {
    RkApp *app;
    RkRankSet *ranks;
} RkAppRanks;

/** A list of RkAppRanks, each of another application. */
typedef GArray RkSelection;

RkSelection *rk_selection_new(void);
RkSelection *rk_selection_copy(const RkSelection *selection);

/** Returns all ranks of @apps. */
RkSelection *rk_selection_new_whole(const GPtrArray *apps);

void rk_selection_add(RkSelection *selection, RkApp *app, const RkRankSet *ranks);
void rk_selection_add_all(RkSelection *selection, const RkSelection *other);

/** Returns those ranks of @selection that are in one of @states. */
RkSelection *rk_selection_in_state(const RkSelection *selection, RkRunStateMask states);

/** Returns the ranks that are in both. */
RkSelection *rk_selection_intersect(const RkSelection *a, const RkSelection *b);

/** Returns the ranks of @a that are not in @b. */
RkSelection *rk_selection_subtract(const RkSelection *a, const RkSelection *b);

bool rk_selection_has_running(const RkSelection *selection);

/** Returns the ranks of @app in @selection, or NULL. */
const RkRankSet *rk_selection_ranks(const RkSelection *selection, const RkApp *app);

/**
 * Parses items such as `$all`, `$a`, `$a{1,3..5}`, `$set` or plain `0-3`, with commas between them.
 * @sets maps names to RkSelections.
 */
RkSelection *rk_selection_parse(const char *text, const GPtrArray *apps, GHashTable *sets,
                                GError **error);

/** Returns "0-3", or if @names_apps is set "$a{0-3},$b{1}". Long sets are cut at @max_chars. */
char *rk_selection_format(const RkSelection *selection, bool names_apps, size_t max_chars);

/**
 * Adds @body, a struct of @schema, to @answers on behalf of @ranks. With NULL for @ranks it is an
 * answer of Rankle's own.
 */
void rk_selection_reply(const RkSelection *ranks, const RkSchema *schema, const void *body,
                        RkAnswers *answers);

/** The same for an error. */
void rk_selection_refuse(const RkSelection *ranks, const RkSchema *schema, const void *body,
                         RkAnswers *answers);

/** Returns the names that rk_selection_parse() knows, such as "$all". */
GPtrArray *rk_selection_list_names(const GPtrArray *apps, GHashTable *sets);

RkApp *rk_apps_find(const GPtrArray *apps, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkSelection, g_array_unref)
