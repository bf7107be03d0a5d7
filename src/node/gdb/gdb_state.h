/* gdb_state.h: what the gdb back end keeps for each RkInstance. */
#pragma once

#include "node/backend/instance.h"
#include "node/gdb/gdb.h"

/** See container_root.h. */
typedef struct {
    const char *description; /* Equal for ranks with the same files; NULL if none. Interned. */
    int root;
    pid_t pid; /* Whose root that is. */
} RkGdbContainer;

typedef struct {
    RkGdb *gdb;
    RkGdbContainer container;
    const char *named_program; /* The instance's, as its ranks name it. Interned. */
    bool seeks_namesakes;      /* A breakpoint is on a function, which any library may have too. */
    bool is_eager;             /* It reads each library's symbols as that is loaded. */
    const char *debug_folders; /* gdb's own setting, while that is put aside. Interned. */
    GHashTable *locations; /* From a breakpoint's number in this gdb to its latest description. */
    GHashTable *moves;     /* The interned folders that its source path has been told of. */
    GHashTable
        *variables; /* See convenience.h. From an interned name to whether it is the user's. */
    bool has_script_hooks;                 /* See scripts.h. */
    bool has_region_script;                /* See fortran_names.h. */
    bool has_contents_script;              /* See value_contents.h. */
    bool has_python_stop;                  /* The breakpoint in Python's hook has been set. */
    bool has_tried_pretests, has_pretests; /* See pretests.h. */
    bool hides_stops;         /* It has had reason to resume threads by itself at a high rate. */
    bool stops_without_lines; /* gdb's step-mode. */
    int hit_watchpoint;       /* Its count of hits has risen since the last stop; or 0. */
    RkInferior *last_ended;   /* It has ended without a status, so gdb may yet name a signal. */
    RkInferior *empty;        /* See rk_gdb_instance_add_empty(). NULL until it is needed. */
    GQueue unattached;        /* The inferiors that gdb has yet to be given. */
    bool is_removing_worker;
    bool is_at_history_limit; /* A replay's stub has said so of its last stop. */
} RkGdbState;

static inline RkGdbState *rk_gdb_state(const RkInstance *instance)
{
    return instance->state;
}
