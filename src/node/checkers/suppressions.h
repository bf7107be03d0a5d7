/* suppressions.h: Rankle's own suppression files, which serve every checker. A line is a kind and
 * a place: FILE:LINE, FILE, a function or a module. Both may have the wildcards * and ?. */
#pragma once

#include "common/model/finding.h"

/**
 * Appends the rules in the file @path to @rules, which frees its elements with g_strfreev(). Fails
 * at a line that cannot be understood. @tool is the checker that is to run.
 */
bool rk_suppressions_read(GPtrArray *rules, const char *path, const char *tool, GError **error);

bool rk_suppressions_match(const GPtrArray *rules, const RkFinding *finding);

/** Returns the text of a file that suppresses just these @findings. */
char *rk_suppressions_format(const GArray *findings);
