/* overlap.h: whether buffers share a byte. Where a layout is not known, they are taken not to. */
#pragma once

#include "rank/mpi_check/call.h"

bool rk_buffers_overlap(const RkBuffer *a, const RkBuffer *b);

/** Tests whether @buffer has some byte twice. */
bool rk_buffer_overlaps_itself(const RkBuffer *buffer);

/** Tests whether @buffer has each byte from its first to its last. */
bool rk_buffer_is_dense(const RkBuffer *buffer);
