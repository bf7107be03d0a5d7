/* binary.h: a program or library on disk, and how it was built. Addresses are the file's own. */
#pragma once

#include "common/model/finding.h"
#include "node/doctor/device_code.h"
#include "node/symbols/debug_info.h"

#include <elfutils/libdwfl.h>
#include <sys/stat.h>

/** One compiled source file that has a line table. */
typedef struct {
    Dwarf_Die die;       /* With the line table. */
    Dwarf_Die functions; /* The same, or its other half in a .dwo file. */
    const char *file, *optimisation;
} RkUnit;

/** Texts are interned. */
typedef struct {
    char *path;
    const char *name; /* Without the folder. */
    int64_t modified_us;
    GArray *units;
    GPtrArray *bare_files; /* The names of source files that are in it without a line table. */
    bool is_stripped;      /* So those names are unknown. */
    const char *problem;   /* Why debug information that it has cannot be read, or NULL. */
    RkDeviceCode device;

    Dwfl *dwfl;
    Dwfl_Module *module;
    RkDebugInfo *debug_info; /* NULL if it has none. */
    GHashTable *lookups;     /* See location_lookup.h. */
    GHashTable *ties;        /* See ties.h. */
    struct stat file;        /* As it was when it was opened. */
} RkBinary;

/** Opens each binary once, and keeps it. */
typedef struct RkBinaryCache RkBinaryCache;

RkBinaryCache *rk_binary_cache_new(void);
void rk_binary_cache_free(RkBinaryCache *binary_cache);

/** Returns NULL if @path is no program or shared library. */
RkBinary *rk_binary_cache_open(RkBinaryCache *binary_cache, const char *path, GError **error);

/** Has @path opened anew if it has been built again. The old RkBinary stays valid. */
void rk_binary_cache_refresh(RkBinaryCache *binary_cache, const char *path);

/** Returns the RkBinaries of the shared libraries under @folder, as many as a search of one second
 * finds. */
const GPtrArray *rk_binary_cache_browse(RkBinaryCache *binary_cache, const char *folder);

/** Tests whether the library @path belongs to the system, to a runtime such as MPI wherever that is
 * installed, or to Python's standard library. */
bool rk_path_is_system_or_runtime(const char *path);

/** Tests whether @file exists, here or in the container that @binary is from. */
bool rk_binary_has_file(const RkBinary *binary, const char *file);

/** Tests whether @binary is unlikely to be the user's to rebuild. */
bool rk_binary_is_foreign(const RkBinary *binary);

RkBuild rk_binary_describe(const RkBinary *binary);

/** Returns the full path of @name, which is in @unit's line table. Interned. */
const char *rk_unit_resolve(const RkUnit *unit, const char *name);

/** Returns the paths of all source files and headers, as a set of interned texts. */
GHashTable *rk_binary_list_sources(const RkBinary *binary);

/** Tests whether the source @file was written after @binary. */
bool rk_binary_is_older(const RkBinary *binary, const char *file);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkBinaryCache, rk_binary_cache_free)
