/* bytes.h: reads the memory of a stopped rank. */
#pragma once

#include "node/gdb/inferior_commands.h"

/**
 * Reads from the process if that can be done, and else through gdb, as from a GPU or a core.
 * @space is as RkShape has it, or NULL.
 */
bool rk_inferior_read(RkInferior *inferior, const char *space, uint64_t address, void *bytes,
                      size_t size);

bool rk_inferior_read_through_gdb(RkInferior *inferior, uint64_t address, void *bytes, size_t size);
