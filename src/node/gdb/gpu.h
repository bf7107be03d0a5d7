/* gpu.h: the old name of backend/gpu.h and control/gpu_threads.h. */
#pragma once

#include "node/backend/gpu.h"
#include "node/control/gpu_threads.h"
