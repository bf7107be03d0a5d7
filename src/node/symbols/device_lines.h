/* device_lines.h: the line programs of a cubin. With -lineinfo they belong to no unit, and tell of
 * inlined calls by an opcode of NVIDIA's, whose rows libdw counts from the wrong start. */
#pragma once

#include "common/model/frame.h"

typedef struct RkDeviceLines RkDeviceLines;

/** Reads the sections .debug_line and .debug_str, as far as they make sense. */
RkDeviceLines *rk_device_lines_new(GBytes *programs, GBytes *strings);
void rk_device_lines_free(RkDeviceLines *lines);

/** Appends @base with the line of @address, if it has one, then the calls inlined there. */
void rk_device_lines_describe(const RkDeviceLines *lines, uint64_t address, RkFrame base,
                              GArray *frames);
