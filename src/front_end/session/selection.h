/* selection.h: some ranks of some applications, as in `$a{0..3},$b`. */
#pragma once

#include "common/protocol/thread_choice.h"
#include "front_end/session/app.h"

typedef struct {
    RkApp *app;
    RkRankSet *ranks;
    /* Those of `$a{0..3:2}`; NULL for whole ranks. A selection that is made from this one keeps
     * them, and requests.h acts on them. */
    RkThreadChoice *threads;
} RkAppRanks;

/** A list of RkAppRanks, each of another application. */
typedef GArray RkSelection;

RkSelection *rk_selection_new(void);
RkSelection *rk_selection_copy(const RkSelection *selection);

/** Returns all ranks of @apps. */
RkSelection *rk_selection_new_whole(const GPtrArray *apps);

void rk_selection_add(RkSelection *selection, RkApp *app, const RkRankSet *ranks);
void rk_selection_add_all(RkSelection *selection, const RkSelection *other);

/** Adds the @threads of @ranks. They are a valid text for base/thread_set.h, or NULL for none. */
void rk_selection_add_threads(RkSelection *selection, RkApp *app, const RkRankSet *ranks,
                              const char *threads);

/** Adds @ranks, which are some of @part's, with the threads that they have there. */
void rk_selection_add_part(RkSelection *selection, const RkAppRanks *part, const RkRankSet *ranks);

bool rk_selection_has_threads(const RkSelection *selection);

/** Returns the ranks of @selection, each as a whole. */
RkSelection *rk_selection_without_threads(const RkSelection *selection);

/** Fails if @selection has threads, which @command cannot take. */
bool rk_selection_check_whole(const RkSelection *selection, const char *command, GError **error);

/** Returns those ranks of @selection that are in one of @states. */
RkSelection *rk_selection_in_state(const RkSelection *selection, RkRunStateMask states);

/** Returns the ranks that are in both, with the threads of @a. */
RkSelection *rk_selection_intersect(const RkSelection *a, const RkSelection *b);

/** Returns the ranks of @a that are not in @b. */
RkSelection *rk_selection_subtract(const RkSelection *a, const RkSelection *b);

bool rk_selection_has_running(const RkSelection *selection);

/** Returns the ranks of @app in @selection, or NULL. */
const RkRankSet *rk_selection_ranks(const RkSelection *selection, const RkApp *app);

/**
 * Parses items such as `$all`, `$a`, `$a{1,3..5}`, `$set` or plain `0-3`, with commas between them.
 * Threads follow a colon, as in `$a{0:2}` or `$a{*:2..7}`; but `0-6:2` has a stride.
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
