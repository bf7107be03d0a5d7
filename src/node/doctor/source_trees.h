/* source_trees.h: tells a project's own files from those of the frameworks that it is built with.
 *
 * The evidence is what a compile unit includes. A header belongs to another project if the way from
 * the unit's folder down to it leads into a folder that has a repository, a licence or an
 * installation of its own, or that is named as vendored code is, or that has its own include/
 * folder and is not in the unit's repository. */
#pragma once

#include "node/doctor/binary.h"

/** Tests whether the source @file is the system's, a compiler's or an installed Python package's.
 */
bool rk_source_is_installed(const char *file);

/** Returns the set of the interned folders, with a final slash, of the other projects whose headers
 * @binary includes. */
GHashTable *rk_binary_list_other_projects(const RkBinary *binary);
