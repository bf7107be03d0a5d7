/* stub_link.h: gdb's connection to the stub that runs a replay (node/reverse/stub.h). */
#pragma once

#include "node/gdb/inferior_commands.h"

/** Has gdb start the stub for @inferior, in place of an attach. Adds one call to @batch. */
void rk_stub_link_connect(RkInferior *inferior, RkMiBatch *batch);

/** Takes @text that the stub has printed to gdb's console. */
void rk_stub_link_take_output(RkInferior *inferior, const char *text);

/* See backend/run_ops.h. */
void rk_stub_link_order(RkInferior *inferior, const char *order);
uint64_t rk_stub_link_find_call(RkInferior *inferior, uint64_t address);
