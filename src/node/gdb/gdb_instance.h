/* gdb_instance.h: one gdb, and the inferiors that it has. They all run the same program. */
#pragma once

#include "node/backend/backend.h"
#include "node/gdb/gdb.h"

struct RkInferior;

typedef struct {
    RkGdb *gdb;
    const char *program; /* Interned. */
    bool has_cores;
    bool is_eager;             /* It reads each library's symbols as that is loaded. */
    const char *debug_folders; /* gdb's own setting, while that is put aside. Interned. */
    GPtrArray *inferiors;      /* By their number, less 1. */
    GHashTable *locations; /* From a breakpoint's number in this gdb to its latest description. */
    GHashTable *moves;     /* The interned folders that its source path has been told of. */
    GHashTable *extension_entries; /* See extension_entries.h. From an interned name to its
                                      breakpoint's number. */
    GHashTable
        *variables; /* See convenience.h. From an interned name to whether it is the user's. */
    bool has_script_hooks;    /* See scripts.h. */
    bool has_python_stop;     /* That breakpoint has been set. */
    bool stops_without_lines; /* gdb's step-mode. */
    struct RkInferior *last_ended;
    const RkBackend *backend;
    RkLock lock;       /* Is held by the task that sends commands to this gdb. */
    GQueue unattached; /* The inferiors that gdb has yet to be given. */
} RkGdbInstance;

/** Starts @debugger and sets it up for the interned @program. For @handoff, see RkGdbPool. */
RkGdbInstance *rk_gdb_instance_start(const char *debugger, const char *program, bool has_cores,
                                     int handoff, GError **error);

/** Frees neither its gdb nor its inferiors. */
void rk_gdb_instance_free(RkGdbInstance *instance);

/** Adds @inferior, which with a @core is that file. Does not wait, and so needs no lock. */
void rk_gdb_instance_add(RkGdbInstance *instance, struct RkInferior *inferior, const char *core);

/** Tests whether rk_gdb_instance_attach_new() has anything to do. */
bool rk_gdb_instance_has_new(const RkGdbInstance *instance);

/** Has gdb begin to attach to the inferiors that have been added, or open their core files. */
void rk_gdb_instance_attach_new(RkGdbInstance *instance);

/** Notices the ranks that have ended although gdb has not said so. Call it now and then. */
void rk_gdb_instance_find_ended(RkGdbInstance *instance);
