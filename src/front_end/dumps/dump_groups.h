/* dump_groups.h: what a job's dumps say of its groups only when they are taken together. */
#pragma once

#include "front_end/dumps/flight_dump.h"

/**
 * Completes the records of @dumps, which go by rank and may be NULL. Each gets the members that its
 * dump does not list, and its count in those of its groups of which it has no entry.
 *
 * Returns: whether a group with a pending operation may have members besides those found.
 */
bool rk_dumps_complete_groups(const GPtrArray *dumps);

/** Tests whether a dump lists the members of the default group. */
bool rk_dumps_tell_size(const GPtrArray *dumps);
