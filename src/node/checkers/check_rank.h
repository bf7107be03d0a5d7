/* check_rank.h: the rank's side of `rankle check`. See common/rank_interface/check_link.h. */
#pragma once

#include <glib.h>

/**
 * Decides whether our parent, a program that is about to start, is a rank to be checked, and if so
 * leaves its record. Returns the answer for its library, which with @error set is a refusal.
 */
GString *rk_check_rank(GError **error);
