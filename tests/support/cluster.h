/* cluster.h: a Slurm and ssh cluster of four nodes, on which tests act as an ordinary user. */
#pragma once

#include "support/hang_job.h"

#define SHAPE "--nodes=4 --ntasks-per-node=2"
#define HOSTS "node1:2,node2:2,node3:2,node4:2"

/** Launch lines, less the program, for 2 ranks on each node. */
#define SRUN_OPENMPI "srun --mpi=pmix " SHAPE
#define SRUN_MPICH "srun --mpi=pmi2 " SHAPE
#define SSH_OPENMPI "mpirun.openmpi -n 8 -H " HOSTS
#define SSH_MPICH "mpirun.mpich -n 8 -hosts " HOSTS

#define ALL_HOSTS "{\"node1\":\"0-1\",\"node2\":\"2-3\",\"node3\":\"4-5\",\"node4\":\"6-7\"}"

/**
 * Call it after suite_init(). Returns false if the tests are to be skipped. For commands it sets:
 *   $RANKLE   runs Rankle on the login node    $CLUSTER  the first argument of $TESTS/testcluster
 * and inside the cluster `rankle` is in PATH.
 */
bool cluster_start(void);

/** Runs a bash command on the login node. */
Output *login(const char *format, ...) G_GNUC_PRINTF(1, 2);

/** The same for one that must succeed. Returns its stdout, without the last line end. */
char *login_output(const char *format, ...) G_GNUC_PRINTF(1, 2);
#define login_ok(...) g_free(login_output(__VA_ARGS__))

/**
 * Starts a command on the login node, and waits for "ready". Its process id there is in the file
 * "pid", and its output in "log".
 */
void cluster_launch(const char *format, ...) G_GNUC_PRINTF(1, 2);

/** The same for a batch script, whose job id is in the file "job". */
void cluster_submit(const char *options, const char *format, ...) G_GNUC_PRINTF(2, 3);

void cluster_await_log(const char *text);

/** Tells the fixture mpi_nodes to stop. Asserts that the job ends well, and that nothing is left.
 */
void cluster_finish(void);

/** Waits until the user has no job and no process left, on any node. */
void cluster_await_idle(void);

/** Kills the agent that traces the ranks on @node; or if @with_bridge is set, its parent. */
void cluster_kill_agent(const char *node, bool with_bridge);

/** @action is "cut" or "mend". */
void cluster_cable(const char *action, const char *node);
