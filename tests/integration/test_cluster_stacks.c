/* `rankle stacks` from a login node. */
#include "support/cluster.h"
#include "support/look.h"
#include "support/python.h"

#define REPORT "out/report.json"
#define BAD_NODE " ./mpi_nodes.openmpi bad-node"

// Ranks are announced just before they come to wait.
static void assert_finds_bad_node(const char *command)
{
    login_ok("for try in {1..20}; do %s --format json -o " REPORT " || exit; "
             "jq .verdict.host " REPORT " | grep -q node3 && break; done",
             command);
    assert_jq(REPORT, ".hosts", ALL_HOSTS);
    assert_jq(REPORT, "[.size, .unreached, .notes, .verdict.host]", "[8,[],[],\"node3\"]");
    assert_culprit("4-5", "mpi_nodes.c", "bad-node");
}

static void assert_refuses(const char *command, const char *regex)
{
    g_autoptr(Output) output = login("%s", command);
    assert_matches(output->err, regex);
    g_assert_cmpint(output->status, ==, 2);
}

static void test_slurm(void)
{
    cluster_launch(SRUN_OPENMPI BAD_NODE);
    assert_finds_bad_node("rankle stacks --job $(squeue -ho %i)");
    g_autofree char *text = login_output("rankle show " REPORT " | tr '\\n' ' '");
    assert_matches(
        text,
        "run on node3, so that node is the suspect.*\\(on node3\\).* 8 ranks on node\\[1-4\\]");
    assert_finds_bad_node("rankle stacks $(<pid)");
    assert_finds_bad_node("ssh node2 env -C $PWD bin/rankle stacks");

    login_ok("rankle stacks --ranks 1,6 --samples 2 --interval 10ms --format json -o " REPORT);
    assert_jq(REPORT, "[.hosts, .unreached, .sampling.stuck]",
              "[{\"node1\":\"1\",\"node4\":\"6\"},[],\"1,6\"]");
    assert_refuses("rankle stacks --ranks 8", "last rank is 7");
    assert_refuses("rankle stacks --job $(squeue -ho %i).77", "has no running step 77");
    assert_refuses("rankle stacks --job 999", "no running job 999");
    assert_refuses("rankle stacks --job x", "not a Slurm job");
    assert_refuses("rankle stacks --job 1 1", "leave out either");
    cluster_finish();
    assert_refuses("rankle stacks", "no parallel job of yours");
}

static void test_hosts(void)
{
    cluster_launch(SSH_OPENMPI " --mca routed_radix 1" BAD_NODE);
    assert_finds_bad_node("rankle stacks $(<pid)");
    assert_jq(REPORT, "[.variables[].rank] | unique", "[4,5]");
    assert_finds_bad_node("RANKLE_INTERFACE=eth0 rankle stacks --hosts 'node[1-4],10.77.0.2'");
    // Like pbsdsh, this passes on no stdin.
    assert_finds_bad_node("printf 'node1 slots=2\\r\\n\\r\\nnode[2-4]\\r\\n' >hostfile; "
                          "RANKLE_AGENT_COMMAND='ssh -n {host}' rankle stacks --hosts hostfile");
    g_autofree char *keys = shell_output("find . -name '.rankle-key*'");
    g_assert_cmpstr(keys, ==, "");

    login_ok("rankle stacks --hosts node1,node2,nowhere --format json -o " REPORT);
    assert_jq_matches(REPORT, ".unreached[] | [.ranks, .cause, .reason] | join(\" \")",
                      "^4-7 no-agent nowhere got no agent .*resolve");
    assert_refuses("RANKLE_INTERFACE=ib7 rankle stacks --hosts node1", "no such interface");
    assert_refuses("RANKLE_INTERFACE=lo rankle stacks --hosts node1",
                   "cannot reach Rankle at port");
    assert_refuses("RANKLE_REMOTE_PATH=/none rankle stacks --hosts node1", "/none: No such file");
    assert_refuses("rankle stacks --hosts=-oProxyCommand=x", "not a list of hosts");
    cluster_finish();
}

static void test_launcher(gconstpointer launch)
{
    cluster_launch("%s bad-node", (const char *)launch);
    assert_finds_bad_node("rankle stacks $(<pid)");
    assert_finds_bad_node("rankle stacks");
    cluster_finish();
}

// Like MVAPICH2's, this launcher's only ties to its daemons are its ssh commands.
static void test_launcher_without_sockets(void)
{
    shell_ok(
        "cp \"$FIXTURES/standin.sh\" mpispawn && cat >mpirun_rsh <<'.' && chmod 755 mpirun_rsh\n"
        "#!/bin/bash\nfor i in 0 1; do ssh -n node$((i + 1)) \"cd $PWD; ./mpispawn 1 "
        "MPIRUN_ID=$$ MV2_COMM_WORLD_RANK=$i MV2_COMM_WORLD_SIZE=2 sh -c 'echo ready; "
        "until [ -e stop ]; do sleep 0.2; done'\" & done; wait\n.");
    cluster_launch("./mpirun_rsh");
    login_ok("until (($(grep -c ready log) == 2)); do sleep 0.1; done; "
             "rankle stacks --program sh --format json -o " REPORT);
    assert_jq(REPORT, "[.launcher, .hosts]", "[\"MVAPICH\",{\"node1\":\"0\",\"node2\":\"1\"}]");
    cluster_finish();
}

static void test_steps(void)
{
    cluster_submit(SHAPE,
                   "srun true; (srun --overlap -N2 -n2 -w node[1-2] sh -c 'touch up; until [ -e "
                   "stop ]; do sleep 0.2; done' &); "
                   "until [ -e up ]; do sleep 0.1; done; srun --overlap --mpi=pmix" BAD_NODE);
    assert_refuses("rankle stacks --job $(<job)",
                   "2 jobs(?=(.|\n)*--job \\d+.1  Slurm, 2 ranks)(.|\n)*--job \\d+.2  Slurm, 8 "
                   "ranks: .*bad-node");
    assert_finds_bad_node("rankle stacks --job $(<job).2");
    assert_finds_bad_node("rankle stacks --program mpi_nodes.openmpi");
    login_ok("rankle stacks --job $(<job).1 --format json -o " REPORT);
    assert_jq(REPORT, ".hosts", "{\"node1\":\"0\",\"node2\":\"1\"}");
    cluster_finish();
}

static void test_serial_batch_job(void)
{
    cluster_submit("", "python3 -uc 'import os, time\nprint(\"ready\")\nwhile not "
                       "os.path.exists(\"stop\"): time.sleep(0.1)'");
    login_ok("rankle stacks --job $(<job) --format json -o " REPORT);
    assert_jq(REPORT, "[.size, any(.stacks[].frames[]; .language == \"python\")]", "[1,true]");
    cluster_finish();
}

// The launcher in each task starts that node's ranks, and sets what torchrun sets.
static void test_nested_launcher(void)
{
    shell_ok(
        "cat >torchrun <<'.'\n#!/bin/bash\nfor i in 0 1; do RANK=$((2 * SLURM_PROCID + i)) "
        "WORLD_SIZE=8 "
        "TORCHELASTIC_RUN_ID=7 python3 -uc 'import os, time\nprint(\"ready\")\n"
        "while not os.path.exists(\"stop\"): time.sleep(0.1)' & done; wait\n.\nchmod 755 torchrun");
    cluster_submit("--nodes=4", "srun ./torchrun");
    login_ok("until (($(grep -o ready log | wc -l) == 8)); do sleep 0.1; done; rankle stacks --job "
             "$(<job) --format json -o look.json");
    assert_jq("look.json", "[.launcher, .hosts]", "[\"torchrun\"," ALL_HOSTS "]");
    cluster_finish();
}

static void test_torchrun(void)
{
    // A copy, since the user may not be able to reach the original.
    shell_ok("cp -al " TOOLS "/torch . 2>/dev/null || cp -a " TOOLS
             "/torch .; cp \"$FIXTURES/torch_job.py\" .");
    cluster_submit(
        "--nodes=3",
        "GLOO_SOCKET_IFNAME=eth0 srun torch/bin/python -m torch.distributed.run --nnodes 3 "
        "--rdzv-backend c10d --rdzv-endpoint node1:29400 --rdzv-id 7 torch_job.py skips");
    login_ok("until rankle stacks --job $(<job) --samples 2 --format json -o " REPORT " && "
             "jq -c '[.verdict.culprits[]?.ranks, .verdict.kind]' " REPORT
             " | grep '\"1\",\"deadlock'; do sleep 1; done");
    assert_culprit("1", "torch_job.py", "skips");
    assert_jq(REPORT, "[.launcher, (.hosts | keys)]",
              "[\"torchrun\",[\"node1\",\"node2\",\"node3\"]]");
    login_ok("scancel $(<job)");
    cluster_await_idle();
}

static void test_cut_node(void)
{
    cluster_launch(SRUN_OPENMPI " ./mpi_nodes.openmpi healthy");
    cluster_cable("cut", "node3");
    g_autofree char *screen =
        login_output("TERM=xterm script -qec \"rankle stacks --job $(squeue -ho %%i) --timeout 5s "
                     "--format json -o look.json\" /dev/null");
    assert_contains(screen, "3 of 4 nodes answered");
    const char *filter =
        "[.verdict | .kind, .host, .culprits[].ranks] + [.unreached[] | .ranks, .cause] + [.hosts]";
    const char *expected = "[\"lost-node\",\"node3\",\"4-5\",\"4-5\",\"lost-node\"," ALL_HOSTS "]";
    assert_jq("look.json", filter, expected);
    assert_jq_matches("look.json", ".verdict.summary",
                      "^Ranks 4-5 are unreached: node3 (did not answer|cannot be reached)");

    login_ok("rankle stacks --hosts 'node[1-4]' --timeout 4s --format json -o look.json");
    assert_jq("look.json", filter, expected);
    cluster_cable("mend", "node3");
    cluster_finish();
}

static void test_agent_killed(void)
{
    cluster_launch(SSH_OPENMPI BAD_NODE);
    // By the time that the others have been asked for stacks, this host has told of its ranks.
    shell_ok("cat >starter <<'.'\n#!/bin/bash\n[[ $1 == node2 ]] && exec ssh $1 timeout -s KILL 3 "
             "\"${@:2}\"\nexec ssh \"$@\"\n.\nchmod 755 starter");
    login_ok("RANKLE_AGENT_COMMAND='./starter {host}' rankle stacks --hosts 'node[1-4]' --samples "
             "2 --interval 4s --format json -o look.json");
    assert_jq("look.json", "[.verdict.kind, .verdict.host, (.unreached[] | .ranks, .cause)]",
              "[\"lost-node\",\"node2\",\"2-3\",\"lost-agent\"]");

    login_ok("LC_ALL=C sed \"s/$(rankle --version | cut -d' ' -f2 | sed 's/\\./\\\\./g')/$(rankle "
             "--version | cut -d' ' -f2 | tr 0-9 1-90)/g\" bin/rankle >other; chmod 755 other");
    assert_refuses(
        "RANKLE_REMOTE_PATH=$PWD/other rankle stacks --hosts 'node[1-4]'",
        "node\\[1-4\\] .*its Rankle is version [0-9.]+, and the one that asks is " RK_VERSION);
    cluster_finish();
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    if (!cluster_start()) {
        return 0;
    }
    hang_job_build("openmpi", "mpi_nodes");
    hang_job_build("mpich", "mpi_nodes");
    g_test_add_func("/slurm", test_slurm);
    g_test_add_func("/hosts", test_hosts);
    g_test_add_func("/launcher/without-sockets", test_launcher_without_sockets);
    g_test_add_data_func("/launcher/mpich-over-ssh", SSH_MPICH " ./mpi_nodes.mpich", test_launcher);
    if (g_test_slow()) {
        g_test_add_data_func("/launcher/mpich-under-srun", SRUN_MPICH " ./mpi_nodes.mpich",
                             test_launcher);
        g_test_add_data_func("/launcher/mpich-in-job",
                             "salloc " SHAPE " mpirun.mpich ./mpi_nodes.mpich", test_launcher);
        g_test_add_data_func("/launcher/openmpi-in-job",
                             "salloc " SHAPE " mpirun.openmpi ./mpi_nodes.openmpi", test_launcher);
        g_test_add_func("/torchrun", test_torchrun);
    }
    g_test_add_func("/steps", test_steps);
    g_test_add_func("/serial-batch-job", test_serial_batch_job);
    g_test_add_func("/nested-launcher", test_nested_launcher);
    g_test_add_func("/agent-killed", test_agent_killed);
    g_test_add_func("/cut-node", test_cut_node);
    return suite_run();
}
