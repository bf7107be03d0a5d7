/* print_log.h: a rank's last calls that printed to stdout or stderr. A C program that meets a GPU's
 * error mostly prints it and exits, and the runtime keeps no record that could be read instead.
 * Nothing is formatted or copied: a text is only pointed to, and may since have been overwritten.
 * Plain C, since the preload library writes it. */
#pragma once

#include <stdint.h>
#include <string.h>

/** The symbol of the rank's RkPrintLog. */
#define RK_PRINT_LOG_SYMBOL "rk_print_log"

enum {
    RK_PRINTS_KEPT = 32,
    RK_PRINT_ARGUMENTS_KEPT = 10,
};

typedef enum {
    RK_PRINT_FORMAT,
    RK_PRINT_STRING,
    RK_PRINT_LINE, /* A string, to which a line's end was added. */
    RK_PRINT_BYTES,
} RkPrintKind;

typedef struct {
    uint64_t text;
    int64_t time_s;                              /* Since 1970. */
    uint32_t kind;                               /* RkPrintKind */
    uint32_t count;                              /* Of a format's arguments, or of the bytes. */
    uint64_t arguments[RK_PRINT_ARGUMENTS_KEPT]; /* A real number is not kept, but has its place. */
} RkPrint;

typedef struct {
    uint64_t count; /* Of all prints so far. */
    RkPrint ring[RK_PRINTS_KEPT];
} RkPrintLog;

/** One of printf()'s conversions. */
typedef struct {
    const char *start, *end;
    char letter; /* 0 if there is none, or it has a form whose arguments cannot be told. */
    char size;   /* The last of its length modifiers, or 0. */
} RkConversion;

/** Finds the first conversion in @format. */
static inline RkConversion rk_conversion_find(const char *format)
{
    RkConversion found = {strchr(format, '%')};
    if (found.start) {
        const char *modifiers = found.start + 1 + strspn(found.start + 1, "-+ #'.0123456789");
        const char *letter = modifiers + strspn(modifiers, "hlLqjzt");
        found.size = (char)(letter > modifiers ? letter[-1] : 0);
        found.letter = (char)(strchr("%diuoxXcspaAeEfFgG", *letter) ? *letter : 0);
        found.end = letter + 1;
    }
    return found;
}
