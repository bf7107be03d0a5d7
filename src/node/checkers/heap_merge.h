/* heap_merge.h: makes one finding of a mistake that has shown in several ways. */
#pragma once

#include "common/model/finding.h"

/**
 * Merges each of @findings that the tool heap has found afterwards into one that has a better
 * place, if that is of the same kind and its blocks are from the same stack. So ranks whose blocks
 * differ in size, or in having guard pages, share the line that one of them has found.
 */
void rk_heap_findings_merge(GArray *findings);
