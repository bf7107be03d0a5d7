/* device_code.h: the CUDA code that nvcc has put into a program or library. */
#pragma once

#include <gelf.h>
#include <glib.h>

/** How much debug information device code has, from least to most. */
typedef enum {
    RK_DEVICE_CODE_ABSENT,
    RK_DEVICE_CODE_BARE,
    RK_DEVICE_CODE_WITH_LINES, /* From -lineinfo. */
    RK_DEVICE_CODE_WITH_DEBUG, /* From -G. */
} RkDeviceCodeLevel;

typedef struct {
    RkDeviceCodeLevel level; /* The best that any of it has. */
    GPtrArray *files;        /* The interned names of the source files that have lines. */
} RkDeviceCode;

RkDeviceCode rk_device_code_read(Elf *elf);
