/* frames.h: an inferior's selected frame, and how it is told. Lists are of stopped RkInferior. */
#pragma once

#include "node/gdb/gdb_pool.h"

RkFrame rk_frame_from_gdb(const RkInferior *inferior, const json_t *frame);

/** Tests whether gdb's @frame is in the user's own code, and has a line. */
bool rk_frame_of_gdb_is_users(const RkInferior *inferior, const json_t *frame);

/** Selects gdb's @frame. */
void rk_place_select(RkGdbPool *pool, RkInferior *inferior, const json_t *frame);

/** Selects @frame, which is at @level among Python's. */
void rk_place_select_python(RkInferior *inferior, const RkFrame *frame, int level);

/** Tests whether gdb's @frame is on the line that is selected. */
bool rk_place_is_at(const RkInferior *inferior, const json_t *frame);

/** Tests whether it is in the same function. */
bool rk_place_is_in(const RkInferior *inferior, const json_t *frame);

/** Returns "relax at heat.c:37", and on another line the source. */
char *rk_place_describe(const RkInferior *inferior);

/** Answers with that. */
void rk_place_tell(const RkInferior *inferior, RkAnswers *answers);

/** Appends the place of the user's innermost frame among gdb's @frames, of the selected thread. */
void rk_place_append_users(GString *text, RkInferior *inferior, const json_t *frames);

/**
 * Selects the innermost frame of the user's own in each selected thread. Returns, for each inferior
 * in order, the interned name of the function that this frame has called; or NULL.
 */
GPtrArray *rk_places_choose(RkGdbPool *pool, const GPtrArray *inferiors);

/** Selects the frame @level, or if @is_relative is set that many further out. */
void rk_places_move(RkGdbPool *pool, const GPtrArray *inferiors, int level, bool is_relative,
                    RkAnswers *answers);

/** Selects the innermost frame of @place, which is a function or FILE:LINE. */
void rk_places_move_to(const GPtrArray *inferiors, const char *place, RkAnswers *answers);

/** Answers with JSON: {name, file, line} for each frame that counts, from the user's innermost. */
void rk_places_list(const GPtrArray *inferiors, RkAnswers *answers);

/** Selects the frame that has the index @depth in that list. */
void rk_places_move_to_depth(RkGdbPool *pool, const GPtrArray *inferiors, size_t depth);
