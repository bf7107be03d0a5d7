/* served_pages.h: keeps a reader of a process's memory from waiting for a hung file system.
 *
 * Reading a page of a mapped file that the process has not touched fetches it from the file. If the
 * file's server does not answer, the reader hangs, and holds the process's address space locked. */
#pragma once

#include "node/target/maps.h"

typedef struct RkServedPages RkServedPages;

/** Returns NULL if the live thread @tid, which has @maps, has no file of a server mapped. */
RkServedPages *rk_served_pages_new(pid_t tid, const RkMaps *maps);
void rk_served_pages_free(RkServedPages *pages);

/** Returns how many of the @size bytes at @address can be read without hanging. */
size_t rk_served_pages_limit(RkServedPages *pages, uint64_t address, size_t size);
