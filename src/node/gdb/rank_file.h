/* rank_file.h: the file that a command such as `dump`, `gcore` or `restore` names, for one rank.
 *
 * When a command goes to several ranks, FILE stands for FILE.RANK. The agent opens the file and
 * gives gdb a path in /proc, since how gdb reads a name with spaces differs between its versions.
 */
#pragma once

#include "node/backend/command_ops.h"
#include "node/gdb/command_table.h"
#include "node/gdb/inferior_commands.h"

typedef struct {
    int fd;
    char *path;
    char *path_for_gdb;
    char *shown_path;  /* With "RANK" for the number, so that the ranks' answers are equal. */
    bool is_new;       /* It has been created just now. */
    bool is_announced; /* The user is to be told its name, even if gdb prints nothing. */
} RkRankFile;

/** Returns the file name that @command's arguments begin with, and sets @rest to the others. */
char *rk_rank_file_take_name(const RkGdbCommand *command, const char **rest);

/** Returns the absolute path of @name, which may begin with "~/". @folder may be NULL. */
char *rk_rank_file_resolve(const char *name, const char *folder);

/** Opens the file that @name stands for in the rank of @outcome, as a command of @kind needs it.
 * Otherwise makes @outcome fail, and returns NULL. */
RkRankFile *rk_rank_file_open(RkOutcome *outcome, const char *name, RkGdbCommandKind kind,
                              const RkCommandContext *context);

/** Adds gdb's @output to @outcome, with the file's name put in, and frees @file. If the command
 * @has_failed, a new file is removed. */
void rk_rank_file_close(RkRankFile *file, RkOutcome *outcome, const char *output, bool has_failed);
