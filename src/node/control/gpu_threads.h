/* gpu_threads.h: lists and selects a rank's kernels and their threads, alike for every vendor. */
#pragma once

#include "common/protocol/inspect_messages.h"
#include "node/backend/inferior.h"
#include "node/runtimes/device_stacks.h"

/** Answers @request for the stopped @inferior. */
void rk_gpu_select(RkInferior *inferior, const RkSelectGpuThread *request, RkAnswers *answers);

/**
 * If @line is a vendor's own command to select a thread, runs it in those of @inferiors that can.
 * Returns the other inferiors.
 */
GPtrArray *rk_gpu_run_command(const GPtrArray *inferiors, const char *line, RkAnswers *answers);

/** Answers with the list of one of the GPU's topics. @inferior is stopped. */
void rk_gpu_list(RkInferior *inferior, RkListTopic topic, RkAnswers *answers);

/**
 * Returns the kernels' stacks. There are none unless @inferior, which may be NULL, is stopped under
 * a back end that debugs GPUs.
 */
RkDeviceStacks rk_gpu_read_stacks(RkInferior *inferior);
