/* rank_choice.h: which processes of a launch are its ranks, for `run`, `debug` and `check`. */
#pragma once

#include "node/launchers/process_tree.h"

typedef struct {
    const char *program;        /* The one that the user has named, or NULL. */
    const RkProcess *front_end; /* Rankle's process that has started the launch, or NULL. */
} RkRankChoice;

/**
 * Returns the process at which a launcher gave @process its rank, which may be @process itself; or
 * NULL for a serial program. Variables that Rankle itself was started with, as in an interactive
 * allocation, do not count.
 */
RkProcess *rk_rank_choice_find_root(RkRankChoice choice, RkProcess *process);

/**
 * Tests whether @process can be a rank: it is the named program or, without one, no launcher, shell
 * or filter. Watching is cheap, so `rankle run` watches all of these.
 */
bool rk_rank_choice_may_be_rank(RkRankChoice choice, RkProcess *process);

/**
 * The same, but false for a system's command that a script merely runs, such as `date`. A debugger
 * or checker on each of those would be slow and noisy.
 */
bool rk_rank_choice_is_users_program(RkRankChoice choice, RkProcess *process);

/**
 * The same for the executable @path, before any process runs it. @calls_mpi says whether it imports
 * MPI_Init.
 */
bool rk_rank_choice_is_users_executable(RkRankChoice choice, const char *path, bool calls_mpi);

/** Tests whether @process is a launcher written in Python, such as torchrun. */
bool rk_process_is_python_launcher(const RkProcess *process);
