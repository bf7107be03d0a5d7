/* memory.h: a process's memory: the parts copied at one moment, and the live rest, if any. */
#pragma once

#include "node/target/maps.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define RK_PAGE_BYTES 4096

typedef struct RkMemory RkMemory;

/** @tid is a live thread of the process, or 0 for a process that only a core file is left of. */
RkMemory *rk_memory_new(pid_t tid);
void rk_memory_free(RkMemory *memory);

/** The same for a live process with @maps. A read then stops short of a page that would hang. */
RkMemory *rk_memory_new_mapped(pid_t tid, const RkMaps *maps);

/** Adds @bytes, which it takes, as the memory at @address. */
void rk_memory_add(RkMemory *memory, uint64_t address, GBytes *bytes);

/** Copies up to @size bytes from the live process, and keeps them. */
void rk_memory_copy(RkMemory *memory, uint64_t address, size_t size);

/** Drops the newest copy if it holds @address. */
void rk_memory_forget(RkMemory *memory, uint64_t address);

/** Closes the descriptor that reading a live process opens; thousands of them would not fit. */
void rk_memory_close(RkMemory *memory);

/**
 * Reads data that the process may change. What was not copied is read late, from the running
 * process, and counted by rk_memory_late_reads().
 */
bool rk_memory_read(RkMemory *memory, uint64_t address, void *buffer, size_t size);

/** Reads data for which the moment does not matter. Returns how many bytes could be had. */
size_t rk_memory_read_constant(RkMemory *memory, uint64_t address, void *buffer, size_t size);

/** Reads all @size bytes from the live process @pid, and keeps nothing. */
bool rk_memory_read_once(pid_t pid, uint64_t address, void *buffer, size_t size);

/** Writes all @size bytes to the live process @pid, where it could write them itself. */
bool rk_memory_write_once(pid_t pid, uint64_t address, const void *buffer, size_t size);

/** Counts the calls of rk_memory_read() so far that the copies could not serve. */
size_t rk_memory_late_reads(const RkMemory *memory);

/** Copies into @memory the pages that had to be read late in @earlier. */
void rk_memory_copy_late_pages(RkMemory *memory, const RkMemory *earlier);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkMemory, rk_memory_free)
