/* origin.h: how the user's code came to call MPI: through which library, and in what circumstance.
 * Pure functions of the model. */
#pragma once

#include "common/model/site.h"

/**
 * @frames run outermost first. Among them, @mpi is the frame by which the thread entered the call
 * @mpi_call, and @place, which may be NULL, is the innermost one of the user's before it.
 */
RkOrigin rk_origin_find(const GArray *frames, const RkFrame *place, const RkFrame *mpi,
                        const char *mpi_call);

/** Tests whether @frame is a C++ destructor. */
bool rk_frame_is_destructor(const RkFrame *frame);
