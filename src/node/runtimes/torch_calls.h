/* torch_calls.h: recognises the calls of torch.distributed that wait for other ranks. */
#pragma once

#include "common/model/frame.h"
#include "node/runtimes/mpi_calls.h"

bool rk_torch_call_from_frame(const RkFrame *frame, RkMpiCall *call);
