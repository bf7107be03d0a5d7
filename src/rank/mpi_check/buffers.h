/* buffers.h: reads a buffer's arguments, and puts it through all the checks. */
#pragma once

#include "rank/mpi_check/partners.h"

/** Returns the buffer of @operand, which has one count. Refuses a bad count or datatype. */
RkBuffer rk_buffers_read(RkMpiCall *call, const RkOperand *operand, bool is_written);

/** Returns the part for @peer of an @operand with a count for each, or no type. */
RkBuffer rk_buffers_read_part(RkMpiCall *call, const RkOperand *operand, int peer, bool is_written);

/** Checks @buffer's address, size and overlaps, and adds it to the call's work. */
void rk_buffers_use(RkMpiCall *call, RkBuffer buffer);

/** Checks the size and overlaps of an @operand with a count and a displacement for each partner. */
void rk_buffers_use_parts(RkMpiCall *call, const RkOperand *operand, const RkPartners *partners,
                          bool is_written);

/** Checks the buffers of a call that needs nothing else, such as MPI_Pack or MPI_File_read. */
void rk_buffers_use_all(RkMpiCall *call);
