/* gdb_instance.h: one gdb, and the inferiors that it has. They all run the same program. */
#pragma once

#include "node/backend/backend.h"
#include "node/gdb/gdb.h"

struct RkInferior;

typedef struct {
    RkGdb *gdb;
    const char *program; /* Interned. */
    bool has_cores;
    const struct RkVendor *vendor; /* See vendor.h. NULL for a plain gdb. */
    bool is_eager;                 /* It reads each library's symbols as that is loaded. */
    const char *debug_folders;     /* gdb's own setting, while that is put aside. Interned. */
    GPtrArray *inferiors;          /* By their number, less 1. */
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
} RkGdbInstance;

/** Starts @debugger and sets it up for the interned @program. For @handoff, see RkGdbPool. */
RkGdbInstance *rk_gdb_instance_start(const char *debugger, const char *program, bool has_cores,
                                     int handoff, GError **error);

/** Frees neither its gdb nor its inferiors. */
void rk_gdb_instance_free(RkGdbInstance *instance);

/** Begins to attach to @inferior, or with a @core opens that. */
void rk_gdb_instance_add(RkGdbInstance *instance, struct RkInferior *inferior, const char *core);
