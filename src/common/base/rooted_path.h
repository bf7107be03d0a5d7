/* rooted_path.h: paths that lead into a container.
 *
 * A rooted path begins with a link to the container's root folder: /proc/PID/root, or
 * /proc/PID/fd/N where a process has that folder open. The rest is the file's name inside. The
 * kernel would follow an absolute symbolic link in that rest from our own root, and realpath()
 * would drop the link. */
#pragma once

#include <stdbool.h>

bool rk_path_is_rooted(const char *path);

/** Returns the end of @path that names the file inside; all of a path that is not rooted. */
const char *rk_path_inside(const char *path);

/** Returns the way to @file from the root in which @neighbour is, for g_free(). */
char *rk_path_in_same_root(const char *neighbour, const char *file);

/**
 * Like realpath(), also for a rooted path. That stays rooted unless we have the same file under a
 * plain name. Rankle's own libraries are found outside too.
 *
 * Returns: a path for g_free(), or NULL with errno set.
 */
char *rk_path_resolve(const char *path);
