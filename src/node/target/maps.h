/* maps.h: a process's address space. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint64_t start, end;
    uint64_t offset;        /* In the file. */
    uint64_t device, inode; /* Both 0 in a core file. */
    const char *path;       /* A file, "[vdso]", "[stack]" or the like; NULL if anonymous. */
    bool executable;
    bool is_constant; /* A private part of a file that cannot be written. Not set in a core file. */
    bool deleted;     /* The file is no longer at @path. */
} RkMapping;

typedef struct {
    GArray *mappings; /* RkMapping, in rising order. */
    GStringChunk *paths;
} RkMaps;

RkMaps *rk_maps_new(void);

/** Returns the mappings of a live process; none if they cannot be read. */
RkMaps *rk_maps_read(pid_t pid);
void rk_maps_free(RkMaps *maps);

/** Adds a copy of @mapping, whose path may end in " (deleted)". Call rk_maps_sort() after. */
void rk_maps_add(RkMaps *maps, const RkMapping *mapping);
void rk_maps_sort(RkMaps *maps);

/** Returns the mapping that holds @address, or NULL. */
const RkMapping *rk_maps_find(const RkMaps *maps, uint64_t address);

/** Tests whether @address may be executed. */
bool rk_maps_has_code(const RkMaps *maps, uint64_t address);

/** Returns the mapping with the ELF header of the file that @mapping shows, or NULL. */
const RkMapping *rk_maps_find_header(const RkMaps *maps, const RkMapping *mapping);

/** Removes the kernel's " (deleted)" from the end of @path, and says whether it was there. */
bool rk_path_strip_deleted(char *path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkMaps, rk_maps_free)
