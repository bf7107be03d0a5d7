/* next_program.h: whether the program that a process is about to execute can load our libraries.
 * This may run after vfork(). */
#pragma once

#include <stdbool.h>

typedef enum {
    RK_PROGRAM_LOADS,      /* It is linked dynamically, or is the script of such an interpreter. */
    RK_PROGRAM_FOREIGN,    /* It has another word size or processor. */
    RK_PROGRAM_PRIVILEGED, /* It runs as another user or group, or has capabilities. */
    RK_PROGRAM_OTHER,      /* It is static, unreadable or absent. */
} RkProgramKind;

/** With @searches_path, a @file without a slash is looked for as execvp() does. */
RkProgramKind rk_next_program_examine(const char *file, bool searches_path);
