/* check_link.h: how a process under `rankle check` comes to run under its checker. Plain C, since
 * the library librankle-check.so is one side.
 *
 * As each program starts, the library runs `rankle check-rank` as its child. That prints nothing if
 * the program is to go on as it is; else texts that end in a zero byte, and begin with one of
 * RkCheckWord. */
#pragma once

/** The folder of the logs, percent-encoded. RK_LINK_PROGRAM_VARIABLE has Rankle's path. */
#define RK_CHECK_VARIABLE "RANKLE_CHECK"

/** The id of the nearest process that has been taken for a rank. */
#define RK_CHECK_TAKEN_VARIABLE "RANKLE_CHECK_TAKEN"

/** A file for that process to create if it reaches its end. */
#define RK_CHECK_END_VARIABLE "RANKLE_CHECK_END"

/** The start of the name of a sanitizer's or gpu-api's log. A dot and the process's id follow. */
#define RK_CHECK_LOG_VARIABLE "RANKLE_CHECK_LOG"

typedef enum {
    RK_CHECK_EXECUTE = 'X',  /* The path to execute. It comes first. */
    RK_CHECK_ARGUMENT = 'A', /* One argument. All follow the path. */
    RK_CHECK_SETTING = 'E',  /* One variable of the new environment. */
    RK_CHECK_REFUSE = '!',   /* The only text: the program must not run. */
} RkCheckWord;
