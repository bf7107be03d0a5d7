/* slice_origins.h: which subscripts a slice's elements have in the array that it is cut from.
 *
 * A debugger and Python number a slice anew. Here `heat[3..5]`, `heat[3]@3`, `heat(3:5)` and
 * `heat[3:6]` all begin at 3. The bounds may be any expressions, and differ between ranks. */
#pragma once

#include "front_end/session/session.h"

typedef struct RkSliceOrigins RkSliceOrigins;

typedef struct {
    int64_t first, step;
} RkSliceStart;

/**
 * Evaluates the bounds in @expression, whose value has @n_axes in the stopped @ranks. Only
 * Python's `...` needs that number, which may be 0 if it is unknown.
 */
RkSliceOrigins *rk_slice_origins_read(RkSession *session, const RkSelection *ranks,
                                      const char *expression, bool is_fortran, size_t n_axes);
void rk_slice_origins_free(RkSliceOrigins *origins);

/** Returns false if the value's @axis, counted as it is declared, is no slice, or if @rank of @app
 * cannot tell its bounds. */
bool rk_slice_origins_find(const RkSliceOrigins *origins, const char *app, uint32_t rank,
                           size_t axis, RkSliceStart *origin);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkSliceOrigins, rk_slice_origins_free)
