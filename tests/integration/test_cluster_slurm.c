/* Slurm's less usual jobs and steps, the starters' errors, and key files that runs have left. */
#include "support/cluster.h"
#include "support/look.h"

#define NODES " ./mpi_nodes.openmpi bad-node"
#define PARTS "-N1 -n2 : -N2 -n2"
#define HET_SRUN "srun --mpi=pmix -N1 -n2" NODES " : -N2 -n2" NODES
#define HET_HOSTS "{\"node1\":\"0-1\",\"node2\":\"2\",\"node3\":\"3\"}"
#define OVERLAP "srun --overlap --mem=0 "
#define RUN "rankle run --dir out "
#define LIST_KEYS "ls -A | grep -E '^.rankle-key-[0-9a-f]{8}$' | grep -v -- -0000 || true"

static void assert_finds(const char *options, const char *hosts)
{
    login_ok("rankle stacks %s --format json -o " LOOK, options);
    assert_jq(LOOK, ".hosts", hosts);
    assert_jq(LOOK, ".unreached", "[]");
}

// Pastes each option that the refusal of @options suggests. @expected has their reports' hosts.
static void assert_suggestions_work(const char *options, const char *expected)
{
    g_autofree char *found =
        login_output("rankle stacks %s 2>&1 | sed -nE 's/^  (\\S+( \\S+)*)  .*/\\1/p' | "
                     "sed -E 's/^([0-9]+) .when typed on (\\w+).$/ssh \\2 $PWD\\/bin\\/rankle "
                     "stacks \\1/; t; s/^/rankle stacks /' | "
                     "while read -r line; do eval \"$line --format json\" </dev/null | jq -c "
                     ".hosts; done | sort",
                     options);
    g_assert_cmpstr(found, ==, expected);
}

static void await_ready(int count)
{
    login_ok("until (($(cat log* | grep -c ready) == %d)); do sleep 0.1; done", count);
}

static void test_heterogeneous_job(void)
{
    cluster_submit(PARTS, HET_SRUN);
    assert_finds("--job $(<job)", HET_HOSTS);
    assert_finds("--job $(($(<job) + 1)).0", HET_HOSTS);
    if (g_test_slow()) {
        // The steps of earlier agents may still be ending.
        g_autofree char *forms =
            login_output("squeue -ho %%i; squeue -ho %%A; echo $(<job)+1.0; squeue --steps -ho "
                         "'%%i %%j' | grep -v rankle | cut -d' ' -f1");
        g_auto(GStrv) ids = g_strsplit(forms, "\n", -1);
        for (char **id = ids; *id; id++) {
            g_autofree char *option = g_strconcat("--job ", *id, NULL);
            assert_finds(option, HET_HOSTS);
        }
        assert_finds("", HET_HOSTS);
        assert_finds("--job $(<job)+1 --hosts 'node[1-3]'", HET_HOSTS);
        login_ok("ssh node2 $PWD/bin/rankle stacks --format json >" LOOK);
        assert_jq(LOOK, ".hosts", HET_HOSTS);
        g_autofree char *text =
            login_output("rankle debug --job $(<job)+1 --batch -ex 'print $rank'");
        assert_matches(text, "\\[0] .*0\n(.|\n)*\\[3] .*3");
        g_autoptr(Output) wrong = login("rankle stacks --job $(<job)+7");
        assert_matches(wrong->err, "no running job \\d+\\+7");
    }
    cluster_finish();
}

static void test_steps_in_components(void)
{
    cluster_submit(PARTS, "(srun --het-group=0 ./nap & srun --het-group=1 ./nap; wait)");
    await_ready(4);
    assert_finds("--job $(<job)+0", "{\"node1\":\"0-1\"}");
    assert_finds("--job $(($(<job) + 1))", "{\"node2\":\"0\",\"node3\":\"1\"}");
    assert_suggestions_work("--job $(<job)",
                            "{\"node1\":\"0-1\"}\n{\"node2\":\"0\",\"node3\":\"1\"}");
    cluster_finish();
}

static void test_heterogeneous_step(void)
{
    cluster_launch("salloc -N3 -n6 " HET_SRUN);
    assert_finds("--job $(squeue --steps -ho %i | grep +1)", HET_HOSTS);
    assert_finds("--job $(squeue -ho %i).0", HET_HOSTS);
    assert_finds("$(<pid)", HET_HOSTS);
    cluster_finish();
}

static void test_run_numbers_ranks(gconstpointer format)
{
    g_autofree char *command =
        g_strdup_printf(format, RUN "-- srun -K --mpi=pmix -N1 -n2 ./mpi_nodes.openmpi crash : -N2 "
                                    "-n4 ./mpi_nodes.openmpi crash");
    login_ok("rm -rf out; ! %s", command);
    assert_failure("crash signal", "^Rank 5 died of SIGSEGV");
    assert_jq("out/report.json", "[.size, .hosts.node1, (.hosts | length), .unreached]",
              "[6,\"0-1\",3,[]]");
    cluster_await_idle();
}

static void test_array(void)
{
    shell_ok("rm -f stop log*");
    login_ok("sbatch --parsable --array=1-2 -n1 -o log%%a --wrap 'srun -n1 --overlap --mem=0 ./nap "
             "& [ $SLURM_ARRAY_TASK_ID = 1 ] || srun -n1 --overlap --mem=0 ./nap; wait' >job");
    await_ready(3);
    const char *one = "{\"node1\":\"0\"}";
    assert_finds("--job $(<job)_1.0", one);
    // The last member has the id of the whole array.
    assert_suggestions_work("--job $(<job)_2", "{\"node1\":\"0\"}\n{\"node1\":\"0\"}");
    g_autoptr(Output) both = login("rankle stacks --job $(<job)");
    assert_matches(both->err, "2 Slurm jobs(?=(.|\n)*--job \\d+_1 )(.|\n)*--job \\d+_2 ");
    shell_ok("touch stop");
    cluster_await_idle();
    shell_ok("rm log?");
}

static void test_shell_step(void)
{
    const char *hosts = "{\"node1\":\"0\",\"node2\":\"1\"}";
    cluster_launch("salloc -N2 -n2 " OVERLAP "-N1 -n1 bash -c '" OVERLAP "-N2 -n2 ./nap; true'");
    await_ready(2);
    assert_finds("--job $(squeue -ho %i)", hosts);
    assert_finds("$(<pid)", hosts);
    cluster_finish();
}

static void test_interactive_shell(void)
{
    const char *hosts = "{\"node1\":\"0\",\"node2\":\"1\"}";
    cluster_launch("(echo 'echo rea\"\"dy'; until [ -e stop ]; do sleep 0.1; done; echo exit) | "
                   "script -qec 'srun -N2 -n2 --mem=100 --pty bash' /dev/null");
    login_ok(OVERLAP "--jobid $(squeue -ho %%i) -N2 -n2 ./nap >log2 2>&1 &");
    await_ready(3);
    assert_finds("--job $(squeue -ho %i)", hosts);
    assert_finds("", hosts);
    login_ok("ssh node1 $PWD/bin/rankle stacks --format json >" LOOK);
    assert_jq(LOOK, ".hosts", hosts);
    shell_ok("touch stop; rm log2");
    cluster_await_idle();
}

// The step of mpirun's daemons lacks mpirun's own node, and two mpiruns on one node have no step.
static void test_mpirun_in_batch_job(void)
{
    cluster_submit("-N2 -n2", "mpirun.openmpi ./nap");
    await_ready(2);
    assert_finds("--job $(<job).0", "{\"node1\":\"0\",\"node2\":\"1\"}");
    assert_finds("--job $(<job).batch", "{\"node1\":\"0\",\"node2\":\"1\"}");
    cluster_finish();

    shell_ok("cp nap doze");
    cluster_submit("-n4", "(mpirun.mpich -launcher fork -n 1 ./doze & mpirun.mpich -launcher fork "
                          "-n 2 ./nap & mpirun.mpich -launcher fork -n 3 ./nap; wait)");
    await_ready(6);
    const char *all = "{\"node1\":\"0\"}\n{\"node1\":\"0-1\"}\n{\"node1\":\"0-2\"}";
    assert_suggestions_work("--job $(<job)", all);
    assert_suggestions_work("--hosts node1", all);
    cluster_finish();
}

static void test_real_error_shows(void)
{
    cluster_submit("", "srun ./nap");
    g_autoptr(Output) by_srun = login("RANKLE_REMOTE_PATH=/none rankle stacks --job $(<job)");
    assert_matches(by_srun->err, "got no agent \\(.*/none: No such file or directory\\)");
    g_autoptr(Output) by_ssh =
        login("RANKLE_AGENT_COMMAND='ssh -l nobody -o GlobalKnownHostsFile=hosts-seen -o "
              "UserKnownHostsFile=hosts-seen "
              "-o StrictHostKeyChecking=no {host}' rankle stacks --hosts node1");
    assert_matches(by_ssh->err, "got no agent \\(nobody@node1: Permission denied");
    cluster_finish();
}

static void test_variables_reach_ranks(gconstpointer launch)
{
    login_ok("rm -rf out; ! " RUN "-- %s ./mpi_nodes.openmpi crash", (const char *)launch);
    assert_failure("crash signal", "^Rank 5 died of SIGSEGV");
    assert_jq("out/report.json", ".hosts", ALL_HOSTS);
    cluster_await_idle();
}

static void test_export_list_holds(void)
{
    g_autofree char *seen =
        login_output("KEPT=1 DROPPED=1 " RUN "-- srun -n 1 --export KEPT /bin/sh -c "
                     "'echo $KEPT,$DROPPED,${RANKLE_AGENT:+1},$0' --export=NONE");
    g_assert_cmpstr(seen, ==, "1,,1,--export=NONE");
}

// The task's environment is what it is without Rankle, but for Rankle's own additions.
static void test_export_spelling(gconstpointer options)
{
    const char *task = "/bin/sh -c 'echo $KEPT,$DROPPED,${LD_PRELOAD##*librankle-preload.so},$0,"
                       "${RANKLE_AGENT:+watched}' --export=NONE";
    g_autofree char *plain =
        login_output("KEPT=1 DROPPED=1 srun %s %s", (const char *)options, task);
    g_autofree char *watched = login_output(
        "KEPT=1 DROPPED=1 " RUN "-- srun %s %s | tr -d :", (const char *)options, task);
    g_autofree char *expected = g_strconcat(plain, "watched", NULL);
    g_assert_cmpstr(watched, ==, expected);
}

static void test_check_under_export(void)
{
    shell_ok("echo 'int main(void) { int *p = __builtin_malloc(4); return p[1]; }' >overrun.c; "
             "gcc -g -fsanitize=address -o overrun overrun.c");
    login_ok(
        "rm -rf out; ! rankle check --tool asan --dir out -- srun -n1 --export=NONE ./overrun");
    assert_jq("out/report.json", "[.findings[].kind]", "[\"heap-buffer-overflow\"]");
}

// srun leaves rank 0 waiting in MPI for the rank that has died. That proves nothing about the job.
static void test_survivor_is_spared(gconstpointer scenario)
{
    hang_job_build("mpich", "mpi_survivors");
    g_autoptr(Output) job = login(
        "rm -rf out; " RUN "--hang-after 2s -- srun --mpi=pmi2 -N1 -n2 ./mpi_survivors.mpich %s",
        (const char *)scenario);
    assert_failure("crash signal", "^Rank 1 died of SIGSEGV");
    assert_contains(job->out, "saved");
    cluster_await_idle();
}

static void start_run_with_key(const char *name)
{
    login_ok("sh -c 'echo $$ >%s; exec rankle run -- ssh node1 $PWD/nap $PWD/stop' >>log 2>&1 &",
             name);
}

static void test_key_files(void)
{
    shell_ok("rm -f stop log");
    start_run_with_key("alive");
    await_ready(1);
    g_autofree char *alive = login_output(LIST_KEYS);
    assert_matches(alive, "^.rankle-key-\\w{8}$");
    login_ok(
        "echo mine >.rankle-key-00000000; ln -s log .rankle-key-00000001; kill -STOP $(<alive)");
    const char *next_runs[] = {"rankle run -- true",
                               "ssh node2 env -C $PWD bin/rankle run -- true"};
    for (int i = 0; i < 2; i++) {
        start_run_with_key("killed");
        await_ready(i + 2);
        g_autofree char *both = login_output("kill -KILL $(<killed); while [ -e /proc/$(<killed) "
                                             "]; do sleep 0.05; done; " LIST_KEYS);
        assert_matches(both, "^\\S+\n\\S+$");
        g_autofree char *left = login_output("%s; " LIST_KEYS, next_runs[i]);
        g_assert_cmpstr(left, ==, alive);
    }
    login_ok("kill -CONT $(<alive); touch stop; rm .rankle-key-0000000{0,1}");
    cluster_await_idle();
    g_autofree char *none = login_output(LIST_KEYS);
    g_assert_cmpstr(none, ==, "");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    if (!cluster_start()) {
        return 0;
    }
    hang_job_build("openmpi", "mpi_nodes");
    shell_ok("gcc -g -o nap $FIXTURES/until_stop.c");
    g_test_add_func("/heterogeneous/job", test_heterogeneous_job);
    g_test_add_func("/key-files", test_key_files);
    if (g_test_slow()) {
        g_test_add_func("/heterogeneous/steps-in-components", test_steps_in_components);
        g_test_add_func("/heterogeneous/step", test_heterogeneous_step);
        g_test_add_data_func("/heterogeneous/run-on-login-node", "%s", test_run_numbers_ranks);
        g_test_add_data_func("/heterogeneous/run-in-batch-job",
                             "sbatch --wait -o log -N1 -n2 : -N2 -n4 --wrap '%s'",
                             test_run_numbers_ranks);
        g_test_add_data_func("/heterogeneous/run-in-plain-job", "salloc -N3 --ntasks-per-node=2 %s",
                             test_run_numbers_ranks);
        g_test_add_func("/array", test_array);
        g_test_add_func("/shell/step", test_shell_step);
        g_test_add_func("/shell/interactive", test_interactive_shell);
        g_test_add_func("/mpirun-in-batch-job", test_mpirun_in_batch_job);
        g_test_add_func("/real-error-shows", test_real_error_shows);
        g_test_add_data_func("/variables/export-option", SRUN_OPENMPI " --export=NONE",
                             test_variables_reach_ranks);
        g_test_add_data_func("/variables/export-variable",
                             "env SLURM_EXPORT_ENV=NONE " SRUN_OPENMPI, test_variables_reach_ranks);
        g_test_add_data_func("/variables/own-launch-agent",
                             SSH_OPENMPI " --mca orte_launch_agent /usr/bin/orted",
                             test_variables_reach_ranks);
        g_test_add_func("/variables/list-holds", test_export_list_holds);
        const char *spellings[] = {
            "--job-name x --mem 100M -uN 1 --export=None", "-J --export --export KEPT,LD_PRELOAD",
            "--export=KEPT,LD_PRELOAD=libm.so.6", "--export=ALL,LD_PRELOAD=libm.so.6"};
        for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
            g_autofree char *name = g_strdup_printf("/variables/spelling/%zu", i);
            g_test_add_data_func(name, spellings[i], test_export_spelling);
        }
        g_test_add_func("/variables/check", test_check_under_export);
        g_test_add_data_func("/survivor/timer", "timer", test_survivor_is_spared);
        g_test_add_data_func("/survivor/child", "child", test_survivor_is_spared);
    }
    return suite_run();
}
