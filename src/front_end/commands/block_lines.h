/* block_lines.h: the lines of one running block, defined command or file, and its jumps. */
#pragma once

#include "front_end/commands/invocation.h"
#include "node/gdb/command_blocks.h"

typedef struct {
    char *text;
    RkLineKind kind;
    /* For a line that begins a block, and for `else`: the block's `end`. For an `end`: the line
     * that began its block. For a command: the `end` of the loop around it, or 0. */
    size_t partner;
    size_t otherwise; /* Where ranks go on for which an `if` or `while` does not hold. */
} RkBlockLine;

/** Returns an RkBlockLine for each of @lines, or NULL if their blocks are malformed. */
GArray *rk_block_lines_parse(char **lines, GError **error);

/** Appends @lines to @text, each with @indent spaces and two more for each block around it. */
void rk_block_lines_format(char **lines, int indent, GString *text);
