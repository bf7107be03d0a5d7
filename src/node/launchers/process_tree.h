/* process_tree.h: this host's processes at one moment, and where in them ranks begin. */
#pragma once

#include "node/launchers/launcher.h"
#include "node/target/proc.h"

typedef struct RkProcess {
    pid_t pid;
    RkProcStat stat;
    struct RkProcess *parent; /* NULL at the top. */
    GPtrArray *children;      /* RkProcess, oldest first. */
    bool is_locked; /* Reading its memory would hang, so it shows no environment or libraries. */

    /* Set by rk_families_mark(), in a rank that no launcher's variables announce. */
    RkIdentity spawned;
    struct RkProcess *starter;

    /* Read on first use. */
    GBytes *environment;
    RkIdentity identities[RK_N_LAUNCHERS];
    const char *program;
} RkProcess;

typedef struct RkProcessTree RkProcessTree;

/** Reads all processes but Rankle's own: the caller, and its parent if that is the same program. */
RkProcessTree *rk_process_tree_read(void);

/** Reads only @pid and its ancestors, which is quick. */
RkProcessTree *rk_process_tree_read_lineage(pid_t pid);
void rk_process_tree_free(RkProcessTree *tree);

/** Sets is_locked where it is true, and returns those processes. See memory_lock.h. */
GPtrArray *rk_process_tree_find_locked(RkProcessTree *tree);

/** Returns the process that has a thread @id, or NULL. The tree owns it. */
RkProcess *rk_process_tree_find(const RkProcessTree *tree, pid_t id);

/** Returns the processes of the calling user, oldest first. */
GPtrArray *rk_process_tree_list_own(const RkProcessTree *tree);

/** Tests whether Rankle itself runs under @process, as under the shell of an interactive job. */
bool rk_process_tree_holds_us(const RkProcessTree *tree, const RkProcess *process);

/** Returns @process and its descendants, nearest first. */
GPtrArray *rk_process_list_subtree(RkProcess *process);

/** Tests whether @process is @ancestor or descends from it. */
bool rk_process_is_within(const RkProcess *process, const RkProcess *ancestor);

/** Tests whether @process is one that Apptainer or Singularity keeps above a container's program.
 */
bool rk_process_is_container_parent(const RkProcess *process);

/** Returns the environment that @process started with; empty if it cannot be read. */
GBytes *rk_process_environment(RkProcess *process);

/** Returns the name of the executable, which for a script is its interpreter's. Interned. */
const char *rk_process_program(RkProcess *process);

/** Tests whether @process runs @program, which may be a path or a script. */
bool rk_process_is_named(RkProcess *process, const char *program);

/** Tests whether @process has an MPI library loaded. */
bool rk_process_has_mpi(const RkProcess *process);

/** Tests whether @process starts ranks, or stands between a launcher and them. */
bool rk_process_is_launcher(RkProcess *process);

/** Tests whether @process is another host's agent of Rankle's, or the command that starts some. */
bool rk_process_runs_agent(const RkProcess *process);

/** Tests whether @process is a launcher, a shell or a filter. */
bool rk_process_is_wrapper(RkProcess *process);

/**
 * Returns the identity that a launcher gave to @process itself, or NULL if it has none or only
 * inherited one. Of nested launchers this finds each at the process where it acted.
 */
const RkIdentity *rk_process_own_identity(RkProcess *process);

/** Returns the nearest process with an identity of its own from @process upwards, or NULL. */
RkProcess *rk_process_find_rank_root(RkProcess *process);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkProcessTree, rk_process_tree_free)
