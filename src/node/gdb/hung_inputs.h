/* hung_inputs.h: finds the files that would hang gdb, which has no deadline for reading them. */
#pragma once

#include "node/doctor/binary.h"

#include <sys/types.h>

/**
 * Fails if the program of the process @pid, a library or their debug files are on a file system
 * that does not answer. If only sources are, it sets @hung_source to one of them, which is
 * interned.
 * If the current folder does not answer, this process leaves it.
 */
bool rk_gdb_inputs_check(RkBinaryCache *binaries, pid_t pid, const char **hung_source,
                         GError **error);
