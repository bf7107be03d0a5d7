/* labeller.h: has a launcher put the rank before each line of output, and takes that off again. */
#pragma once

#include <stdint.h>

typedef struct {
    const char *programs; /* What the command is, behind any links. */
    const char *option;
    const char *pattern; /* Matches a label. Its group is the rank. */
    const char *sibling; /* What must lie beside a program whose name others use too; or NULL. */
} RkLabeller;

/** Returns NULL if @command is no launcher that can do so. */
const RkLabeller *rk_labeller_find(const char *command);

/** Returns @line without its label, and sets @rank to that, or to RK_NO_RANK. */
const char *rk_labeller_read(const RkLabeller *labeller, const char *line, uint32_t *rank);
