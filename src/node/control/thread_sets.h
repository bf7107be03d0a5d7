/* thread_sets.h: which of a rank's threads a set means. */
#pragma once

#include "common/base/thread_set.h"
#include "node/backend/backend.h"

/** Tests whether the stopped thread with the debugger's @id is in @set, by number or by name. */
bool rk_thread_is_in_set(RkInferior *inferior, int id, const RkThreadSet *set);

/** Tests whether @threads, which may be NULL, has only numbers, and the rank has none of those. */
bool rk_inferior_lacks_threads(const RkInferior *inferior, const char *threads);
