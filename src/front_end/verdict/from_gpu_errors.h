/* from_gpu_errors.h: finds the error of CUDA or HIP that has made a rank fail. */
#pragma once

#include "common/model/report.h"

/**
 * Returns the cause, or NULL. It is proven if the error is in the words with which @rank fails, and
 * likely if the rank has only printed it, or holds it in a variable.
 */
RkCause *rk_find_gpu_error(const RkReport *report, uint32_t rank);

/** Returns the cause for a kernel's fault that any rank has printed, or NULL. */
RkCause *rk_find_printed_gpu_fault(const RkReport *report);
