/* loader.h: a process's dynamic loader: where gdb has breakpoints in it, and what it has loaded. */
#pragma once

#include "node/recovery/area.h"
#include "node/recovery/loader_link.h"

typedef struct {
    uint64_t r_debug; /* The address of the loader's struct r_debug. */
    uint64_t hook;    /* The empty function that the loader calls before and after each change. */
    /* The SystemTap probes after a load and after an unload. gdb prefers them to the hook. */
    GArray *load_probes, *unload_probes; /* uint64_t */
    GArray *libraries;                   /* As last read. */
    size_t n_wanted;                     /* Of those. */
    uint32_t generation;                 /* Of the RkLoaderLink, when those were judged. */
    bool only_adds;                      /* The change in progress is known to unload nothing. */
    bool is_starting_mpi;                /* The last change has loaded one of MPI's libraries. */
    GArray *muted;      /* uint64_t: where gdb's breakpoints are taken out; see loader_stop.h. */
    RkLoaderSlot *slot; /* Or NULL. */
} RkLoader;

typedef enum {
    RK_LOADER_NO_SITE,
    RK_LOADER_HOOK,
    RK_LOADER_LOAD_PROBE,
    RK_LOADER_UNLOAD_PROBE,
} RkLoaderSite;

/** Maps the agent's RkLoaderLink. Returns NULL if there is none. */
RkLoaderLink *rk_loader_link_open(void);

/**
 * Returns NULL if the loader has not started yet. In a program without a loader that follows
 * <link.h>, all addresses of the result are 0.
 */
RkLoader *rk_loader_find(const RkArea *area, pid_t tid);
void rk_loader_free(RkLoader *loader);

/** @loader may be NULL. */
RkLoaderSite rk_loader_site_at(const RkLoader *loader, uint64_t pc);

/** Tests whether the loader is between the beginning and the end of a change. */
bool rk_loader_is_changing(RkLoader *loader, const RkArea *area);

/** Call this at a change after which the list is not read. */
void rk_loader_forget_libraries(RkLoader *loader);

/**
 * Reads the list of libraries. Returns whether one that @link wants has been loaded or unloaded
 * since the last call. In doubt it says true.
 */
bool rk_loader_has_wanted_change(RkLoader *loader, const RkArea *area, pid_t tid,
                                 const RkLoaderLink *link);
