/* command_table.h: gdb's commands, sorted by what it takes to run them for one rank alone. */
#pragma once

#include "common/protocol/command_messages.h"

typedef enum {
    /* These run in each rank. */
    RK_GDB_SCRIPT,       /* May run any command. So may one that the table lacks; see scripts.h. */
    RK_GDB_PLAIN,        /* Its arguments are no expressions. */
    RK_GDB_EXPRESSION,   /* They are. */
    RK_GDB_PRINT,        /* And its value enters the history. */
    RK_GDB_FIND,         /* It sets $_. */
    RK_GDB_EXAMINE,      /* It goes on from the rank's position in memory. */
    RK_GDB_LIST,         /* It goes on from the rank's position in the source. */
    RK_GDB_SEARCH,       /* The same, with a regular expression. */
    RK_GDB_INFO_LINE,    /* It uses both positions. */
    RK_GDB_INFO_SOURCE,  /* It only reads the position in the source. */
    RK_GDB_WRITES_FILE,  /* Its first argument names the file. */
    RK_GDB_WRITES_IMAGE, /* Its only argument does, and may be left out. */
    RK_GDB_READS_FILE,
    RK_GDB_RETURN,
    RK_GDB_SHOW_CONVENIENCE,
    RK_GDB_SHOW_VALUES,
    RK_GDB_INFO_SIGNALS,
    RK_GDB_INFO_THREADS,
    RK_GDB_INFO_INFERIORS,
    RK_GDB_THREAD_FIND,
    RK_GDB_SELECTS, /* A thread or frame. Only Rankle's command of that name has a lasting effect.
                     */

    /* These run another command. */
    RK_GDB_WITH,
    RK_GDB_THREAD_APPLY,
    RK_GDB_FRAME_APPLY,

    /* These change gdb itself. */
    RK_GDB_SETTING,    /* For the ranks that are asked; see settings.h. */
    RK_GDB_HANDLE,     /* Likewise; see signal_handling.h. */
    RK_GDB_LOOKUP,     /* Where files and commands are found. That holds for all ranks. */
    RK_GDB_EVERY_RANK, /* What ranks do or show. It cannot differ, so all must have been asked. */

    /* These do not go to each rank. */
    RK_GDB_ONCE,    /* One rank's gdb is enough. */
    RK_GDB_RANKLES, /* Rankle has a command for it. */
    RK_GDB_REFUSED,
} RkGdbCommandKind;

typedef struct {
    RkGdbCommandKind kind;
    char name[64];         /* In full, such as "info line"; "" if the table lacks it. */
    const char *arguments; /* Points into the line, after the name and any spaces. */
    /* Rankle's name for it, if that differs; or for an alias such as `taas`, the arguments that it
     * stands for. May be NULL. */
    const char *note;
    RkRefusalReason refusal;
} RkGdbCommand;

/** Finds the command that @line begins with, by any abbreviation or alias that gdb takes. */
RkGdbCommand rk_gdb_command_parse(const char *line);
