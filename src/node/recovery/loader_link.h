/* loader_link.h: memory that the agent shares with the library in a gdb, about the dynamic loader.
 *
 * gdb stops a process twice for each library that is loaded or unloaded, and reads the whole list
 * of libraries each time. The library in gdb passes over the stops that no breakpoint needs
 * (in_gdb/loader_stop.h). The agent has gdb read the list when the process next stops
 * (node/gdb/loader_stops.h). */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

/** The variable of gdb's environment that has the path of the RkLoaderLink. */
#define RK_LOADER_LINK_VARIABLE "RANKLE_LOADER_LINK"

enum {
    RK_MAX_LOADER_SLOTS = 1024,
    RK_LOADER_TEXT_BYTES = 4096,
};

/** The libraries at whose loading and unloading gdb must stop. Each includes those before it. */
typedef enum {
    RK_LOADS_USERS,      /* Those that the user has built with debug information. */
    RK_LOADS_CANDIDATES, /* Those that may have a location of a breakpoint. */
    RK_LOADS_ALL,
} RkWantedLoads;

typedef enum {
    RK_LIST_CURRENT,
    RK_LIST_STALE,
    RK_LIST_STALE_AND_CACHED, /* The loader has SystemTap probes, so gdb trusts its old list. */
} RkListState;

typedef struct {
    _Atomic pid_t pid;            /* 0 if the slot is free. */
    _Atomic uint32_t state;       /* The RkListState of gdb's list of that process's libraries. */
    _Atomic uint32_t muted_state; /* The same, for as long as the breakpoints are taken out. */
} RkLoaderSlot;

typedef struct {
    /* The agent writes these, and then raises the generation. The texts only ever grow. */
    _Atomic uint32_t generation, wanted; /* RkWantedLoads */
    char names[RK_LOADER_TEXT_BYTES];    /* Of breakpoints' functions and files, between spaces. */
    /* Patterns of libraries' names, for rk_text_matches(). */
    char mpi_libraries[RK_LOADER_TEXT_BYTES], announced_libraries[RK_LOADER_TEXT_BYTES];

    /* The library marks a list stale before it reads the fields above, and the agent reads the
     * marks after it has written those. So one of them always sees what the other has done. */
    _Atomic uint32_t n_slots;
    RkLoaderSlot slots[RK_MAX_LOADER_SLOTS];
} RkLoaderLink;
