/* container_files.h: lets gdb open the files of a container.
 *
 * gdb by itself joins a rank's mount namespace, which an ordinary user may not. So its sysroot is a
 * link to the container's root, and its calls on files follow the rules of base/rooted_path.h. */
#pragma once

/**
 * Returns the path that a call must use for @path. If that is another, *@owned has it too, for
 * g_free().
 */
const char *rk_container_file_locate(const char *path, char **owned);
