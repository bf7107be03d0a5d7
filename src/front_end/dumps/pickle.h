/* pickle.h: reads Python's pickles, of protocols 0 to 5, as data. Nothing is imported or called. */
#pragma once

#include "front_end/dumps/datum.h"

/**
 * Sets *@datum to what the pickle in @bytes holds. It points into @bytes and @arena.
 *
 * Fails with RK_ERROR_FORMAT and a clause, such as "it is cut short", if the pickle is damaged, is
 * too large, or has anything but numbers, texts and containers of those.
 */
bool rk_pickle_parse(const char *bytes, size_t size, RkArena *arena, RkDatum *datum,
                     GError **error);
