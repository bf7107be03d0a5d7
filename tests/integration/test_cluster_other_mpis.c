/* Open MPI 5, Intel MPI and MVAPICH over several nodes. */
#include "support/cluster.h"
#include "support/other_mpis.h"
#include "support/python.h"

#define REPORT "out/report.json"
#define SPREAD "{\"node1\":\"0\",\"node2\":\"1\",\"node3\":\"2\"}"
#define NODES "node1,node2,node3"
#define ALLOCATE "salloc --nodes=3 --ntasks-per-node=1 "
#define SRUN "srun --nodes=3 --ntasks-per-node=1 "

typedef struct {
    const char *name, *mpi;
    const char *launch; // For one rank on each of NODES.
} Way;

static const Way ways[] = {
    {"ssh", "openmpi5", "mpirun.openmpi5 -n 3 --map-by node -H " NODES},
    {"salloc", "openmpi5", ALLOCATE "mpirun.openmpi5 --map-by node"},
    {"srun", "openmpi5", "with.openmpi5 " SRUN "--mpi=pmix"},
    {"ssh", "intel", "mpirun.intel -n 3 -ppn 1 -hosts " NODES},
    {"salloc", "intel", ALLOCATE "mpirun.intel"},
    // Here srun gives Hydra's daemons a PMI_RANK as well.
    {"salloc-pmi2", "intel", "env SLURM_MPI_TYPE=pmi2 " ALLOCATE "mpirun.intel"},
    {"srun", "intel", "with.intel " SRUN "--mpi=pmi2"},
    {"ssh", "mvapich", "mpirun.mvapich -n 3 -hosts " NODES},
    {"salloc", "mvapich", ALLOCATE "mpirun.mvapich"},
    {"srun", "mvapich", "with.mvapich " SRUN "--mpi=pmi2"},
};

// Ranks are announced just before they come to wait.
static void assert_finds_bad_node(const char *target)
{
    login_ok("for try in {1..20}; do rankle stacks %s --format json -o " REPORT " || exit; "
             "jq -c '[.verdict.culprits[]?.ranks]' " REPORT " | grep -qF '[\"2\"]' && break; done",
             target);
    assert_jq(REPORT, "[.hosts, .unreached]", "[" SPREAD ",[]]");
    assert_culprit("2", "mpi_nodes.c", "bad-node");
}

static void test_attach(gconstpointer data)
{
    const Way *way = data;
    hang_job_build(way->mpi, "mpi_nodes");
    cluster_launch("%s ./mpi_nodes.%s bad-node", way->launch, way->mpi);
    assert_finds_bad_node("");
    assert_finds_bad_node("$(<pid)");
    if (g_str_equal(way->name, "ssh")) {
        g_autofree char *text = login_output("rankle debug --batch -ex where $(<pid)");
        assert_contains(text, "[0-1] Stopped in MPI_Allreduce, called by bad_node");
        assert_contains(text, "3 ranks on node[1-3]");
    }
    cluster_finish();
}

static void test_deadlock(gconstpointer data)
{
    const Way *way = data;
    hang_job_build(way->mpi, "mpi_hangs");
    g_autoptr(Output) job =
        login("rm -rf out; rankle run --dir out -- %s ./mpi_hangs.%s cycle", way->launch, way->mpi);
    assert_hang(job, "proven deadlock", "ranks 0-2 wait in MPI_Recv for each other");
    assert_jq(REPORT, "[.hosts, .unreached]", "[" SPREAD ",[]]");
    cluster_await_idle();
}

// prun only asks daemons that are running already to start the ranks.
static void test_persistent_daemons(void)
{
    hang_job_build("openmpi5", "mpi_nodes");
    cluster_launch("with.openmpi5 bash -c 'prte -H " NODES " --report-pid daemon >started & "
                   "until grep -qs ready started; do sleep 0.1; done; "
                   "prun -n 3 --map-by node ./mpi_nodes.openmpi5 bad-node && kill $(<daemon)'");
    assert_finds_bad_node("");
    cluster_finish();
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    if (!g_test_slow()) {
        return suite_run();
    }
    if (!cluster_start()) {
        return 0;
    }
    // Copies, since the user may not be able to reach the originals.
    shell_ok("mkdir tools && for mpi in " TOOLS "/{openmpi5,intel-mpi,mvapich}; do "
             "cp -al \"$mpi\" tools 2>/dev/null || cp -af \"$mpi\" tools; done");
    other_mpis_prepare("tools");
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        g_autofree char *attach = g_strdup_printf("/attach/%s/%s", ways[i].mpi, ways[i].name);
        g_autofree char *deadlock = g_strdup_printf("/deadlock/%s/%s", ways[i].mpi, ways[i].name);
        g_test_add_data_func(attach, &ways[i], test_attach);
        g_test_add_data_func(deadlock, &ways[i], test_deadlock);
    }
    g_test_add_func("/attach/openmpi5/persistent-daemons", test_persistent_daemons);
    return suite_run();
}
