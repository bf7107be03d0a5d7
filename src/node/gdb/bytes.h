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

/** Takes the bytes from the @result of -data-read-memory-bytes, which may be NULL. */
bool rk_gdb_parse_memory(const json_t *result, void *bytes, size_t size);

/** Appends @bytes as -data-write-memory-bytes takes them. */
void rk_gdb_append_digits(GString *text, const void *bytes, size_t size);
