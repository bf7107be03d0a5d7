/* gpu.h: a rank's GPU at the prompt, in the same words for every vendor. Lists are of stopped
 * RkInferiors. */
#pragma once

#include "node/gdb/gdb_pool.h"
#include "node/runtimes/device_stacks.h"

/** Notes whether the selected thread is a kernel's, and which. */
void rk_gpu_read_focus(RkInferior *inferior);

/** Has commands reach the host's threads; and then that thread again. */
void rk_gpu_leave(RkInferior *inferior);
void rk_gpu_restore_focus(RkInferior *inferior);

/** Returns "block 12, thread 22", or NULL on the host. Interned. */
const char *rk_gpu_describe_focus(const RkInferior *inferior);

/** Selects a @block and @thread, either of which may be "". With neither, it tells the selection.
 */
void rk_gpu_select(const GPtrArray *inferiors, const char *block, const char *thread,
                   RkAnswers *answers);

/** Runs @command where it is the vendor's own to select a thread. Returns the other inferiors. */
GPtrArray *rk_gpu_run_command(const GPtrArray *inferiors, const char *command, RkAnswers *answers);

/** Lists the "devices", "kernels" or "threads". */
void rk_gpu_list(const GPtrArray *inferiors, const char *what, RkAnswers *answers);

/** Returns the kernels' stacks, which are none unless it is stopped and has a vendor's gdb. */
RkDeviceStacks rk_gpu_read_stacks(RkInferior *inferior);

/** Returns what to add to gdb's @answer about a value on the GPU, or "". */
const char *rk_gpu_explain_value(const RkInferior *inferior, const char *answer);

/** Returns what to add to a stop on the GPU, which came of @reason; or NULL. */
const char *rk_gpu_explain_stop(RkInferior *inferior, const char *reason);
