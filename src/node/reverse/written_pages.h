/* written_pages.h: which pages a process may have written since it was last forked.
 *
 * A page that it still shares with a checkpoint has not been written, and /proc/PID/pagemap tells
 * those. A set of pages is a GArray of their uint64_t addresses, in rising order. */
#pragma once

#include "node/reverse/copy.h"

GArray *rk_written_pages_read(const RkCopy *copy);

/** Adds the pages of @other to *@pages. */
void rk_written_pages_merge(GArray **pages, const GArray *other);

bool rk_written_pages_contain(GArray *pages, uint64_t address);
