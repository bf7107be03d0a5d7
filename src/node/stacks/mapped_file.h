/* mapped_file.h: why a page of a mapped file could not be had, which is what SIGBUS mostly means.
 */
#pragma once

#include "common/model/clue.h"
#include "common/model/failure.h"
#include "node/target/snapshot.h"

/**
 * Adds to @clues the file and file system behind @failure, if that is a SIGBUS in a mapped file.
 * They are seen as the process sees them. Of a core file, only the file's name is known.
 */
void rk_mapped_file_examine(const RkSnapshot *snapshot, const RkFailure *failure, GPtrArray *clues);
