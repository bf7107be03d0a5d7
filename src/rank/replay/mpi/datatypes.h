/* datatypes.h: the calls that make datatypes, and those whose answers depend on addresses. */
#pragma once

#include "rank/replay/mpi/call.h"

#pragma GCC visibility push(hidden)

/** Each is for after a call that has succeeded, and whose results are in place. */
void rk_datatypes_make_vector(RkReplayCall *call);
void rk_datatypes_make_indexed(RkReplayCall *call);
void rk_datatypes_make_resized(RkReplayCall *call);
void rk_datatypes_make_subarray(RkReplayCall *call);
void rk_datatypes_make_darray(RkReplayCall *call);
void rk_datatypes_make_basic(RkReplayCall *call);
void rk_datatypes_forget_view(RkReplayCall *call);
void rk_datatypes_note_contents(RkReplayCall *call);
void rk_datatypes_correct_bounds(RkReplayCall *call);

#pragma GCC visibility pop
