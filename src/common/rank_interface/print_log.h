/* print_log.h: the last text that a rank has printed to stdout or stderr. A C program that meets a
 * GPU's error mostly prints it and exits, and the runtime keeps no record that could be read
 * instead. Plain C, since the preload library writes it. */
#pragma once

#include <stdint.h>

/** The symbol of the rank's RkPrintLog. */
#define RK_PRINT_LOG_SYMBOL "rk_print_log"

enum {
    RK_PRINT_LOG_BYTES = 2048,
    RK_PRINT_PAUSE_S = 10, /* What came before such a pause is forgotten. */
};

/** Of a format's arguments it has at most the strings and the decimal integers. */
typedef struct {
    uint64_t count; /* Of all bytes since the last pause. */
    int64_t time_s; /* Of the last print, since 1970. */
    char ring[RK_PRINT_LOG_BYTES];
} RkPrintLog;
