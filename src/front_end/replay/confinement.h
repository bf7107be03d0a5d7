/* confinement.h: has the kernel keep a replayed process from changing anything outside its folder.
 *
 * Landlock confines writing to that folder. A seccomp filter refuses all that Landlock does not
 * cover, such as chmod() and sockets; without Landlock it refuses all writing of files too. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/** Fails if this kernel cannot confine a process at all. */
bool rk_confinement_check(GError **error);

/** Tests whether a confined process can write files in its folder. */
bool rk_confinement_allows_a_folder(void);

/** Confines this process and all that it starts, for good. Its descriptors but the first three are
 * closed when it executes a program. @recorded_pid is the id that the program takes for its own. */
bool rk_confinement_enter(const char *folder, pid_t recorded_pid, GError **error);
