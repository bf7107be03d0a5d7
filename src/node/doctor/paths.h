/* paths.h: source files that a binary knows by another path than the user does. */
#pragma once

#include "node/doctor/file_kinds.h"
#include "node/doctor/location_lookup.h"

/** A source tree that is no longer where it was built. Texts are interned. */
typedef struct {
    const char *from, *to; /* Folders; NULL if it has not moved, or is not to be found. */
    const char *file;      /* Where the file is now; NULL if it is not to be found. */
} RkMove;

/**
 * Looks for the source @file of @binary. If it is gone, its last parts are tried under @folder, and
 * under the folders above @binary and above the path @hint, which may be NULL.
 */
RkMove rk_source_locate(const RkBinary *binary, const char *file, const char *folder,
                        const char *hint);

/**
 * Returns the path by which one of @binaries knows the file that is at @path now, if exactly one
 * fits: it has the same name, and is gone or has the same contents. Interned.
 */
const char *rk_source_find_alias(const GPtrArray *binaries, const char *path);

/** Returns a few source files of @binaries with the name of @asked, or nearly; or NULL. */
char **rk_source_list_near_matches(const GPtrArray *binaries, const char *asked);
