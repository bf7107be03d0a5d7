/* kept_files.h: copies of the programs and libraries that only a rank's container has.
 *
 * A core file is of no use without them, and the container is gone once the rank is. So they are
 * kept beside the core, in container-files/DIGEST. Cores with the same files share that folder. */
#pragma once

#include "node/symbols/image.h"

/** The part of such a folder with a link to each file, by its name alone. See image.h too. */
#define RK_KEPT_BY_NAME "names"

/**
 * Keeps the files for @core, which has just been written of process @pid, as far as there is room.
 * It calls @progress with @data now and then.
 */
void rk_kept_files_save(const char *core, pid_t pid, void (*progress)(void *data), void *data);

/** Returns the absolute path of the folder that was kept for @core, or NULL. */
char *rk_kept_files_find(const char *core);
