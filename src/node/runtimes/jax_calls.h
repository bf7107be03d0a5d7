/* jax_calls.h: the frames in which a JAX process waits for the others. */
#pragma once

#include "common/model/frame.h"
#include "node/runtimes/mpi_calls.h"

#define RK_JAX_LIBRARY "JAX"

/** Tests whether @frame is such a call, and if so describes it as MPI's are described. */
bool rk_jax_call_from_frame(const RkFrame *frame, RkMpiCall *call);
