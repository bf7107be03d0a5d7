/* container_root.h: shows a gdb the files of the container that its ranks run in.
 *
 * The agent keeps the container's root folder open, and that descriptor is gdb's sysroot. So the
 * paths of the instance's program and libraries may be rooted; see base/rooted_path.h. */
#pragma once

#include "node/backend/instance.h"

/** Gives the new @instance the root of process @pid, if that is in a container. */
void rk_container_root_adopt(RkInstance *instance, pid_t pid);

/** Tests whether @instance is for @program as process @pid sees it. @program is interned. */
bool rk_container_root_fits(const RkInstance *instance, const char *program, pid_t pid);

/** Changes to another rank's root if the present one's rank has ended, whose mounts end with it. */
void rk_container_root_renew(RkInstance *instance);

/** Gives @instance, which is about to open @core, the files that were kept for that core. */
void rk_container_root_use_kept_files(RkInstance *instance, const char *core);

/** Returns the interned path by which we open the file that gdb calls @name. */
const char *rk_container_root_locate(const char *name);
