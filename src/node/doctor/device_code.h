/* device_code.h: the CUDA code that nvcc has put into a program or library. */
#pragma once

#include <gelf.h>
#include <glib.h>

/** Texts are interned. */
typedef struct {
    const char *flag; /* The best that any of it has: "-G", "-lineinfo" or "neither". Else NULL. */
    GPtrArray *files; /* The names of the source files that have one of the first two. */
} RkDeviceCode;

RkDeviceCode rk_device_code_read(Elf *elf);
