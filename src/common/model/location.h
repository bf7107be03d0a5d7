/* location.h: the location of a breakpoint, in the forms that Rankle reads itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** It has a file and a line, or a function. Texts are interned. */
typedef struct {
    const char *file, *function;
    uint32_t line;
} RkLocation;

/** Reads FILE:LINE, FUNCTION or FILE:FUNCTION. Returns false for gdb's other forms. */
bool rk_location_parse(const char *text, RkLocation *location);
