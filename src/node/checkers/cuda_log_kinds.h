/* cuda_log_kinds.h: what the first line of an entry of compute-sanitizer says that it is. */
#pragma once

#include "node/checkers/defect.h"

/** The kind of an entry that is not known. It is a defect only if it has a place in a kernel. */
#define RK_CUDA_UNKNOWN_KIND "error"

/** Returns the regular expressions that rk_cuda_kinds_open() needs. */
GPtrArray *rk_cuda_kinds_new(void);

/** Returns a defect with @heading as its message, and no frames yet. */
RkDefect *rk_cuda_kinds_open(const GPtrArray *kinds, const char *heading);

bool rk_cuda_kind_exists(const char *kind);

/** Tests whether earlier versions gave RK_CUDA_UNKNOWN_KIND to the findings that now have @kind. */
bool rk_cuda_kind_was_unknown(const char *kind);
