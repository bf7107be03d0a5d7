/* cuda_fault.h: asks cuda-gdb which threads have had a fault, and at which instruction. */
#pragma once

#include "node/backend/gpu_ops.h"

#include <jansson.h>

/** Is RkGpuOps' read_fault(), given the rows of the selected warp's @lanes, or NULL on the host. */
void rk_cuda_read_fault(RkInferior *inferior, const json_t *lanes, RkGpuFault *fault);
