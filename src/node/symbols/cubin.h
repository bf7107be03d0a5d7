/* cubin.h: names and lines in a CUDA module, as the driver has relocated it. */
#pragma once

#include "common/model/frame.h"

typedef struct RkCubin RkCubin;

/** Returns NULL if @image is no ELF file with symbols. It is not copied, and must be writable. */
RkCubin *rk_cubin_new(char *image, size_t size);
void rk_cubin_free(RkCubin *cubin);

/** Returns the interned symbol of the function at @address, or NULL. */
const char *rk_cubin_find_symbol(const RkCubin *cubin, uint64_t address);

/** Appends the frames at @address, outermost first. @function is what the first is called. */
void rk_cubin_describe(RkCubin *cubin, uint64_t address, const char *function, GArray *frames);

/** Tests whether the instruction at @address waits for other threads. For Volta and later. */
bool rk_cubin_is_barrier(const RkCubin *cubin, uint64_t address);
