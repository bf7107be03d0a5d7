/* command_blocks.h: the syntax of gdb's blocks of lines, and of a defined command's arguments. */
#pragma once

#include <glib.h>

/** Begins a regular expression that is to match only outside quotes. */
#define RK_SKIP_QUOTED "(?:\"(?:\\\\.|[^\"\\\\])*\"|'(?:\\\\.|[^'\\\\])*')(*SKIP)(*FAIL)|"

typedef enum {
    RK_LINE_COMMAND,
    RK_LINE_ELSE,
    RK_LINE_END,
    /* The rest begin a block. */
    RK_LINE_IF,
    RK_LINE_WHILE,
    RK_LINE_DEFINITION, /* Its lines are commands, which are not run now. */
    RK_LINE_TEXT,       /* Its lines are in another language. */
} RkLineKind;

RkLineKind rk_line_classify(const char *line);

/**
 * Returns the `end` of the block that @line begins, or the NULL after the last line. Sets
 * @alternative to the block's `else`, if it has one.
 */
char **rk_block_find_end(char **line, char ***alternative);

/** Splits the arguments of a defined command. As in gdb, quotes keep words together, and stay. */
char **rk_arguments_split(const char *text);

/** Returns @line with @arguments in place of $argc and $argN, or NULL if one is missing. */
char *rk_arguments_substitute(char **arguments, const char *line);
