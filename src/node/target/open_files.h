/* open_files.h: which processes of this node have a pipe or file open. Only /proc is read: opening
 * a pipe would give it one more reader or writer. Other users' processes are not seen. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

typedef struct {
    pid_t pid;
    int fd;
} RkOpenFile;

/** Every descriptor of every process, listed on first use. */
typedef struct RkOpenFiles RkOpenFiles;

RkOpenFiles *rk_open_files_new(void);
void rk_open_files_free(RkOpenFiles *files);

/** Returns the RkOpenFiles that have the name of @file, or NULL. @files owns them. */
const GArray *rk_open_files_find_alike(RkOpenFiles *files, RkOpenFile file);

/** Returns the path of @file, or a name such as "pipe:[8812]"; or NULL. */
char *rk_open_file_name(RkOpenFile file);

/** Returns the text of @file in /proc/PID/fdinfo, or NULL. */
char *rk_open_file_describe(RkOpenFile file);

/** Tests whether @file was opened for writing, if @writes; else for reading. */
bool rk_open_file_allows(RkOpenFile file, bool writes);

/** Gives what the kernel has cached of @file, so that a dead file server cannot hold us up. */
bool rk_open_file_stat(RkOpenFile file, struct statx *status);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkOpenFiles, rk_open_files_free)
