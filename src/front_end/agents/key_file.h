/* key_file.h: the private file from which agents on other hosts read their ticket. */
#pragma once

#include "common/net/ticket.h"

typedef struct RkKeyFile RkKeyFile;

/** Returns a new name for a key file, in a folder that the other hosts are likely to share. */
char *rk_key_file_choose_path(void);

/** Writes @ticket to the new file @path, which is marked as in use while this process lives. */
RkKeyFile *rk_key_file_write(const char *path, const RkTicket *ticket, GError **error);

/** Removes the file, and frees @file. */
void rk_key_file_free(RkKeyFile *file);

/**
 * Removes the user's key files from the folder of @path, if the processes that wrote them are known
 * to have ended. That is known for this host, and for others if the file system shares its locks.
 */
void rk_key_files_remove_abandoned(const char *path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkKeyFile, rk_key_file_free)
