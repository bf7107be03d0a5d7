/* `rankle run` and `rankle debug` over several nodes. */
#include "support/check.h"
#include "support/cluster.h"
#include "support/look.h"
#include "support/python.h"
#include "support/steer.h"

#define REPORT "out/report.json"
#define RUN "rankle run --dir out "
#define HEALTHY " ./mpi_nodes.openmpi healthy"
#define COUNT_TRACED                                                                               \
    "for node in node{1..4}; do ssh $node \"grep -shE '^TracerPid:\\s[1-9]' "                      \
    "/proc/[0-9]*/status\"; done | wc -l"

typedef struct {
    const char *name, *launch, *mpi;
    bool is_batch, crashes_quickly, hangs_quickly; // The last two: in the quick set.
} Way;

static Output *run(const Way *way, const char *options, const char *program, const char *scenario)
{
    hang_job_build(way->mpi, program);
    g_autofree char *command = g_strdup_printf(RUN "%s -- %s ./%s.%s %s", options, way->launch,
                                               program, way->mpi, scenario);
    return way->is_batch ? login("rm -rf out; sbatch --wait -o log " SHAPE
                                 " --wrap '%s'; status=$?; cat log >&2; exit $status",
                                 command)
                         : login("rm -rf out; %s", command);
}

static void assert_whole_job_was_read(void)
{
    cluster_await_idle(); // Slurm logs a time limit before the report is written.
    assert_jq(REPORT, "[.hosts, .unreached]", "[" ALL_HOSTS ",[]]");
    g_autofree char *keys = shell_output("find . -name '.rankle-key*'");
    g_assert_cmpstr(keys, ==, "");
}

static void test_crash(gconstpointer way)
{
    g_autoptr(Output) job = run(way, "--cores 1", "mpi_nodes", "crash");
    g_assert_cmpint(job->status, !=, 0);
    assert_failure("crash signal", "^Rank 5 died of SIGSEGV");
    assert_culprit("5", "mpi_nodes.c", "crash");
    assert_contains(job->err, "on node3)");
    assert_jq(REPORT, "[.verdict.details[1:][] | .ranks, .function]", "[\"0-4,6-7\",\"crash\"]");
    shell_ok("test -s out/core.rank5");
    assert_whole_job_was_read();
}

static void test_record(gconstpointer launch)
{
    shell_ok("gcc -g \"$FIXTURES/replay_ends.c\" -o ends");
    g_autofree char *said = login_output(
        "rm -rf 'the logs'; rankle record --ranks 0,5-6 --dir 'the logs' -- %s ./ends 9 2>&1 >all; "
        "ls 'the logs' | grep rank",
        (const char *)launch);
    assert_matches(said, "--rank R\nrank-0.log\nrank-5.log\nrank-6.log$");
    g_autofree char *text =
        login_output("rankle replay 'the logs' --rank 5 --batch -ex continue | tee replayed; "
                     "grep -cxF \"$(sed -n 's/^<a> //p' replayed)\" all");
    assert_matches(text, "(?s)recorded on node3.*\\[5] Exited with status 0\n1$");
}

static void test_deadlock(gconstpointer way)
{
    g_autoptr(Output) job = run(way, "", "mpi_hangs", "wrong-collective");
    assert_hang(job, "proven deadlock",
                "ranks 0,2-7 call MPI_Allreduce, but rank 1 calls MPI_Barrier");
    assert_whole_job_was_read();
}

static void test_failures(gconstpointer way)
{
    static const char *const cases[][3] = {
        {"mpi-abort", "crash mpi-abort", "^Rank 1 called MPI_Abort"},
        {"mpi-error", "crash mpi-error", "^Rank 1 "},
        {"exit", "exit exit", "^Rank 1 "},
        {"all", "crash signal", "^Ranks? [0-9,-]+ died of SIGSEGV"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Output) job = run(way, KILL_WHEN_QUIET, "mpi_failures", cases[i][0]);
        assert_failure(cases[i][1], cases[i][2]);
        g_assert_false(g_file_test("out/report.1.json", G_FILE_TEST_EXISTS));
        cluster_await_idle();
    }
}

static void test_truncation(void)
{
    g_autoptr(Output) job =
        run(&(Way){.launch = SSH_OPENMPI, .mpi = "openmpi"}, "", "mpi_mistakes", "truncate-far");
    assert_failure("crash mpi-error",
                   "rank 7 sent 20 MPI_INT with MPI_Send at mpi_mistakes.c:\\d+");
    cluster_await_idle();
}

static void test_survivors_linger(void)
{
    g_autoptr(Output) job =
        run(&(Way){.launch = SRUN_MPICH, .mpi = "mpich"}, KILL_WHEN_QUIET, "mpi_failures", "segv");
    assert_failure("crash signal", "^Rank 1 died of SIGSEGV");
    assert_contains(job->err, "the launcher has not ended the job after that failure");
    g_assert_cmpint(job->status, ==, 124);
    cluster_await_idle();
}

static void test_dead_step(gconstpointer launch)
{
    hang_job_build("openmpi", "mpi_hangs");
    g_autoptr(Output) job = login("rm -rf out; salloc " SHAPE " " RUN
                                  "-- sh -c '%s ./mpi_hangs.openmpi wrong-collective || "
                                  "echo failed; %s hostname'",
                                  (const char *)launch, (const char *)launch);
    g_assert_cmpint(job->status, ==, 0);
    assert_matches(job->out, "(?s)^failed$.*node4");
    assert_jq(REPORT, "[.outcome, .verdict.certainty]", "[\"hang\",\"proven\"]");
    cluster_await_idle();
}

static void test_time_limit(void)
{
    cluster_submit(SHAPE " --time=5", RUN "srun --mpi=pmix ./mpi_nodes.openmpi bad-node");
    login_ok("until rankle stacks --job $(<job) --format json | jq .outcome | grep hang; do sleep "
             "0.5; done");
    // Slurm looks at the limits twice a minute.
    login_ok("scontrol update JobId=$(<job) EndTime=now+1");
    cluster_await_log("DUE TO TIME LIMIT");
    assert_whole_job_was_read();
    assert_failure("killed terminated",
                   "^The job got SIGTERM .* for ranks 4-5, which sleep .* node3");
    assert_culprit("4-5", "mpi_nodes.c", "bad-node");
}

// Slurm signals the ranks and their gdbs too, so the stacks are those of an earlier sample.
static void test_offline_time_limit(void)
{
    cluster_submit(SHAPE " --time=5", "rankle debug --batch -o page.html -- "
                                      "srun --mpi=pmix ./mpi_nodes.openmpi bad-node");
    login_ok("until grep -q 'The last sample' page.html; do sleep 0.5; done");
    login_ok("scontrol update JobId=$(<job) EndTime=now+1");
    cluster_await_log("DUE TO TIME LIMIT");
    cluster_await_idle();
    g_autofree char *page = shell_output("sed 's/<[^>]*>/ /g' page.html | tr -s ' \\n' ' '");
    assert_matches(page,
                   "SIGTERM, as at a time limit, .* bad_node mpi_nodes.c.* Commands and stops");
}

static void test_stacks_and_release(void)
{
    cluster_launch(RUN SSH_OPENMPI " ./mpi_nodes.openmpi bad-node");
    login_ok("until rankle stacks $(<pid) --format json -o look.json && jq .outcome look.json | "
             "grep hang; do sleep 0.5; done");
    assert_jq("look.json", "[.hosts, .verdict.host, (.waits | length > 0)]",
              "[" ALL_HOSTS ",\"node3\",true]");
    login_ok("rankle release --hosts node2");
    cluster_await_log("released");
    login_ok("until (($(" COUNT_TRACED ") == 0)); do sleep 0.1; done");
    cluster_finish();
}

static void test_front_end_killed(gconstpointer launch)
{
    cluster_launch("%s" HEALTHY, (const char *)launch);
    g_autofree char *traced = login_output(COUNT_TRACED);
    g_assert_cmpstr(traced, ==, "8");
    login_ok("kill -KILL $(<front); until (($(" COUNT_TRACED ") == 0)); do sleep 0.1; done");
    login_ok("for node in node{1..4}; do while ssh $node ps -u tester -o comm= | grep rankle; do "
             "sleep 0.1; done; done");
    login_ok("rankle stacks --hosts 'node[1-4]' --format json -o look.json");
    assert_jq("look.json", "[.hosts, .unreached]", "[" ALL_HOSTS ",[]]");
    shell_ok("touch stop; rm .rankle-key*");
    cluster_await_idle();
}

static void test_agent_killed(void)
{
    cluster_launch(RUN SSH_OPENMPI " ./mpi_nodes.openmpi bad-node");
    login_ok("rankle stacks --hosts node1");
    cluster_kill_agent("node2", true);
    cluster_kill_agent("node4", false);
    cluster_await_log("the job goes on");
    assert_jq(REPORT, "[.verdict.kind, (.unreached[] | .ranks, .cause)]",
              "[\"lost-node\",\"2-3\",\"lost-agent\",\"6-7\",\"lost-agent\"]");
    cluster_finish();
    assert_jq(REPORT, ".outcome", "finished");
}

static void test_cut_node(void)
{
    cluster_submit(SHAPE, RUN "srun --mpi=pmix" HEALTHY);
    login_ok("rankle stacks --job $(<job)");
    cluster_cable("cut", "node3");
    cluster_await_log("the job goes on");
    cluster_cable("mend", "node3");
    assert_failure("hang lost-node", "^Ranks 4-5 are unreached: node3 did not answer within 10 s");
    assert_jq(REPORT, "[.hosts, .verdict.host, .verdict.details[1].ranks]",
              "[" ALL_HOSTS ",\"node3\",\"0-3,6-7\"]");
    cluster_await_log("node3 answers again");
    cluster_finish();
}

static void test_second_user(void)
{
    static const char intruder[] =
        "import re, socket, struct\n"
        "names = set(re.findall('@(rankle-run-\\S+)', open('/proc/net/unix').read()))\n"
        "for name in names:\n"
        "    with socket.socket(socket.AF_UNIX) as s:\n"
        "        s.connect('\\0' + name)\n"
        "        try:\n"
        "            s.send(struct.pack('>I', 18) + b'{\"type\":\"release\"}')\n"
        "            assert not s.recv(1)\n"
        "        except ConnectionError:\n"
        "            pass\n"
        "print(len(names))\n";
    g_assert_true(g_file_set_contents("intruder.py", intruder, -1, NULL));
    cluster_submit(SHAPE, RUN "srun --mpi=pmix" HEALTHY);
    g_autofree char *mode = shell_output("stat -c %%a .rankle-key*");
    g_assert_cmpstr(mode, ==, "600\n");
    for (int node = 1; node <= 2; node++) {
        g_autofree char *on =
            g_strdup_printf("\"$TESTS/testcluster\" on \"$CLUSTER\" node%d", node);
        g_autofree char *tried =
            shell_output("%s setpriv --reuid 65534 /usr/bin/python3 intruder.py", on);
        g_assert_cmpstr(tried, ==, "1\n");
        shell_ok("jq -r .secret_key .rankle-key* >secret && %s sh -c 'cat /proc/[0-9]*/cmdline "
                 "/proc/[0-9]*/environ; true' >public 2>&1; "
                 "grep -aq -e --dial public && ! grep -aFf secret public",
                 on);
    }
    g_autoptr(Output) other =
        shell("\"$TESTS/testcluster\" run \"$CLUSTER\" rankle stacks --job $(<job)");
    assert_contains(other->err, "another user's");
    g_autofree char *traced = login_output(COUNT_TRACED);
    g_assert_cmpstr(traced, ==, "8");
    cluster_finish();
}

static void test_one_node_opens_no_port(void)
{
    cluster_submit("--nodes=1 --ntasks=2", RUN "srun --mpi=pmix" HEALTHY);
    g_autofree char *ports = login_output("ssh $(squeue -ho %%N) ss -Hatup");
    assert_contains(ports, "srun");
    assert_lacks(ports, "rankle");
    cluster_finish();
}

static void test_debug_launch(gconstpointer launch)
{
    shell_ok("rm -f stop");
    g_autoptr(Job) session = steer_start("-- %s" HEALTHY, (const char *)launch);
    assert_steer(session, "^\\[0-7\\] Breakpoint 1 at", "break healthy");
    assert_steer(session, "^\\[0-7\\] Breakpoint 1, healthy", "continue");
    assert_reply(session, "[0-3] 0\n[4-7] 1", "print rank / 4");
    assert_reply(session, "[0-7] True",
                 "python print(b'HSA_ENABLE_DEBUG=1' in "
                 "open('/proc/%%d/environ' %% gdb.selected_inferior().pid, 'rb').read())");
    assert_steer(session, "Waiting in MPI_Barrier for rank 7, which is stopped", "next $a{0-6}::");
    assert_steer(session, "8 ranks on node\\[1-4\\]", "bt");
    g_assert_cmpint(job_finish(session), ==, 0);
    cluster_await_idle();
}

static void test_page_output(void)
{
    shell_ok("echo 'int main(void) { puts(getenv(\"SLURM_PROCID\")); }' | "
             "cc -g -include stdio.h -include stdlib.h -x c - -o own && cp "
             "\"$FIXTURES/web_client.py\" .");
    output_free(login("python3 web_client.py srun -N 2 -n 4 ./own >update.json"));
    assert_jq("update.json", "[.output[] | .ranks + .text] | sort",
              "[\"00\",\"11\",\"22\",\"33\"]");
    cluster_await_idle();
}

// Each host has a $TMPDIR of its own. Rank 0 is on node1, and the source only on node2.
static void test_source_on_one_node(void)
{
    shell_ok("printf 'int main(void)\\n{\\n    int x = 0;\\n    return x;\\n}\\n' >far.c && "
             "cp \"$FIXTURES/source_client.py\" .");
    login_ok("srun -w node2 sh -c 'mv far.c $TMPDIR && cc -g $TMPDIR/far.c -o far' && "
             "test ! -e $TMPDIR/far.c && "
             "python3 source_client.py $TMPDIR/far.c srun -w node[1-2] -n 2 ./far >found.json");
    assert_jq("found.json", "[.page == .editor, (.page | length), .line]", "[true,48,4]");
    assert_jq("found.json", ".list | map([.[0], (.[1] | test(\"4 +return x;\"))])",
              "[[\"0-1\",true]]");
    assert_jq("found.json", ".[\"past the end\"] | map([.[0], (.[1] | test(\"5 lines\"))])",
              "[[\"0-1\",true]]");
    cluster_await_idle();
}

static void test_debug_joins(void)
{
    cluster_submit(SHAPE, RUN "--on-crash debug srun --mpi=pmix ./mpi_nodes.openmpi crash");
    cluster_await_log("join it with: rankle debug --job");
    g_autoptr(Job) session = steer_start("--job $(<job)");
    assert_steer(session,
                 "^\\[0-4,6-7\\] Stopped in MPI_Barrier(.|\n)*^\\[5\\] Died of SIGSEGV.* crash at",
                 "status");
    assert_reply(session, "[0-7] (int * volatile) 0x0", "print nowhere");
    g_assert_cmpint(job_finish(session), ==, 0);
    cluster_await_log("status 139");
    cluster_await_idle();
}

// Rank 1 raises only once the job is held for rank 0, which is on another host.
static void test_later_exception_is_held(void)
{
    shell_ok("rm -f go raising; printf '%%s\\n' 'import os, time' 'rank = "
             "int(os.environ[\"SLURM_PROCID\"])' "
             "'while rank and not os.path.exists(\"go\"): time.sleep(0.05)' "
             "'raise ValueError(rank)' >late.py");
    cluster_submit("--nodes=2",
                   "echo ready; " RUN "--on-crash debug srun " DEBIAN_PYTHON " late.py");
    cluster_await_log("join it with: rankle debug --job");
    shell_ok("touch go");
    // It reads the agent's reply, in which it waits for a debugger.
    login_ok("until ssh node2 'grep -qs \"^0 \" /proc/$(pgrep -u $USER -f ^" DEBIAN_PYTHON
             ")/syscall'; "
             "do sleep 0.1; done");
    g_autoptr(Job) session = steer_start("--job $(<job)");
    assert_steer(session, "^\\[0\\] Uncaught exception(.|\n)*\\[1\\] Uncaught exception", "status");
    assert_reply(session, "[0] ValueError(0)\n[1] ValueError(1)", "print $_exception");
    g_assert_cmpint(job_finish(session), ==, 0);
    cluster_await_idle();
}

// The arrays are on other hosts, so their agents read them.
static void test_compare(void)
{
    shell_ok("cc -g \"$FIXTURES/heat.c\" -o serial && mpicc.openmpi -g -DWITH_MPI "
             "\"$FIXTURES/heat.c\" -o heat");
    output_free(
        login("rankle compare --format json -o compared.json --at %s --value 'u[0]@n+2' --layout "
              "block+1,10+1 --against ./serial -- " SSH_OPENMPI " ./heat halo",
              place("heat.c", "step")));
    assert_jq("compared.json", ".difference | [.visit, .ranks, .subscripts]",
              "[3,\"1\",\"[4][3]\"]");
    cluster_await_idle();
}

static void test_check(gconstpointer launch)
{
    shell_ok(
        "test -e leaky || gcc -g -w -DSERIAL -fsanitize=leak \"$FIXTURES/defects.c\" -o leaky");
    g_autoptr(Output) job =
        login("rm -rf out; rankle check --dir out --tool lsan --ranks 2-7 -- %s ./leaky leak",
              (const char *)launch);
    g_assert_cmpint(job->status, ==, 1);
    assert_findings("leak 3,5,7 leak");
    assert_whole_job_was_read();
}

static void test_check_mpi(void)
{
    const char *launches[][2] = {{"openmpi", "mpirun.openmpi -n 2 -H node1,node2"},
                                 {"mpich", "mpirun.mpich -n 2 -hosts node1,node2"},
                                 {"openmpi", "srun --mpi=pmix --nodes=2 --ntasks-per-node=1"}};
    for (size_t i = 0; i < G_N_ELEMENTS(launches); i++) {
        shell_ok("mpicc.%s -g -w -pthread \"$FIXTURES/mpi_misuse.c\" -o misuse", launches[i][0]);
        g_autoptr(Output) job = login(
            "rm -rf out; rankle check --dir out --tool mpi -- %s ./misuse facing", launches[i][1]);
        g_assert_cmpint(job->status, ==, 1);
        assert_findings("potential-deadlock 0-1 facing");
    }
}

static void test_heap(void)
{
    shell_ok("mpicc.openmpi -g -w \"$FIXTURES/heap_mistakes.c\" -o mistakes");
    const char *launch = "mpirun.openmpi -n 2 -H node1,node2 ./mistakes";
    g_autoptr(Output) job =
        login("rm -rf out; rankle check --dir out --tool heap -- %s write", launch);
    g_assert_cmpint(job->status, ==, 1);
    assert_findings("overrun 1 fill allocated=field");
    assert_jq(CHECKED, "[.memory_histories[].rank]", "[0,1]");
    g_autofree char *answers =
        login_output("rankle debug --heap --batch -ex 'break use_freed' -ex continue "
                     "-ex 'focus 1' -ex next -ex 'heap stale' -- %s freed",
                     launch);
    assert_contains(answers, "[1] At offset 0 of a block of 64 bytes");
}

static void test_check_nan(void)
{
    shell_ok("mpicc.openmpi -g -D_GNU_SOURCE -DWITH_MPI \"$FIXTURES/nan_habits.c\" -lm -o habits");
    g_autoptr(Output) job =
        login("rm -rf out; rankle check --dir out --tool nan -- %s ./habits mpi", SSH_OPENMPI);
    g_assert_cmpint(job->status, ==, 1);
    assert_jq(CHECKED, "[.findings[0, 1] | .kind, .ranks]",
              "[\"nan\",\"1-7\",\"division-by-zero\",\"0\"]");
    assert_whole_job_was_read();
}

// A case from tests/cases, with one rank on each of three nodes.
typedef struct {
    const char *name, *verdict;
} TorchCase;

static void test_torch_case(gconstpointer data)
{
    const TorchCase *self = data;
    // A copy, since the user may not be able to reach the original.
    shell_ok("test -e torch || cp -al " TOOLS "/torch . 2>/dev/null || cp -a " TOOLS "/torch .; "
             "cp \"$TESTS/cases/torch-%s/train.py\" .",
             self->name);
    g_autoptr(Output) job =
        login("rm -rf out; GLOO_SOCKET_IFNAME=eth0 " RUN "--hang-after 10s --on-hang kill -- srun "
              "--nodes=3 torch/bin/python -m torch.distributed.run --nnodes 3 --rdzv-backend c10d "
              "--rdzv-endpoint node1:29400 --rdzv-id 7 train.py");
    g_assert_cmpint(job->status, !=, 0);
    assert_jq(REPORT, ".verdict | [.cause.kind, (.culprits[] | .ranks, .line)]", self->verdict);
    assert_jq(REPORT, ".hosts | keys", "[\"node1\",\"node2\",\"node3\"]");
    cluster_await_idle();
}

static void add_torch_cases(void)
{
    static const TorchCase cases[] = {
        {"crossed-groups", "[\"crossed-groups\",\"0-1\",8]"},
        {"size-mismatch", "[\"size-mismatch\",\"1\",7]"},
        {"timeout", "[\"absent-rank\",\"1\",11]"},
        {"heartbeat", "[\"collective-mismatch\",\"1\",17]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/torch/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_torch_case);
    }
}

int main(int argc, char **argv)
{
    static const Way ways[] = {
        {"srun", SRUN_OPENMPI, "openmpi", false, true, false},
        {"srun-mpich", SRUN_MPICH " -K", "mpich", false, false, false},
        {"openmpi", SSH_OPENMPI, "openmpi", false, false, true},
        {"mpich", SSH_MPICH, "mpich", false, true, false},
        {"sbatch-srun", "srun --mpi=pmix", "openmpi", true, false, true},
        {"sbatch-openmpi", "mpirun.openmpi", "openmpi", true, true, false},
        {"sbatch-mpich", "mpirun.mpich", "mpich", true, false, false},
    };
    suite_init(&argc, &argv);
    if (!cluster_start()) {
        return 0;
    }
    hang_job_build("openmpi", "mpi_nodes");
    for (const Way *way = ways; way < ways + G_N_ELEMENTS(ways); way++) {
        const struct {
            const char *name;
            GTestDataFunc test;
            bool is_quick;
        } tests[] = {{"crash", test_crash, way->crashes_quickly},
                     {"deadlock", test_deadlock, way->hangs_quickly},
                     {"failures", test_failures}};
        for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
            g_autofree char *path = g_strdup_printf("/%s/%s", tests[i].name, way->name);
            if (tests[i].is_quick || g_test_slow()) {
                g_test_add_data_func(path, way, tests[i].test);
            }
        }
    }
    g_test_add_func("/stacks-and-release", test_stacks_and_release);
    g_test_add_data_func("/front-end-killed",
                         "sh -c 'echo $$ >front; exec \"$@\"' - " RUN SSH_OPENMPI,
                         test_front_end_killed);
    g_test_add_func("/survivors-linger", test_survivors_linger);
    g_test_add_data_func("/dead-step-srun", SRUN_OPENMPI, test_dead_step);
    g_test_add_func("/agent-killed", test_agent_killed);
    g_test_add_data_func("/debug-launch-ssh", SSH_OPENMPI, test_debug_launch);
    g_test_add_data_func("/check-openmpi", SSH_OPENMPI, test_check);
    if (g_test_slow()) {
        g_test_add_data_func("/dead-step-openmpi", "mpirun.openmpi -n 8", test_dead_step);
        g_test_add_func("/compare", test_compare);
        g_test_add_data_func("/record/srun", SRUN_OPENMPI, test_record);
        g_test_add_data_func("/record/openmpi", SSH_OPENMPI, test_record);
        g_test_add_data_func("/record/mpich", SSH_MPICH, test_record);
        g_test_add_func("/check-mpi", test_check_mpi);
        g_test_add_func("/heap", test_heap);
        g_test_add_data_func("/check-srun", SRUN_OPENMPI, test_check);
        g_test_add_func("/check-nan", test_check_nan);
        g_test_add_data_func("/check-mpich", SSH_MPICH, test_check);
        g_test_add_data_func("/debug-launch-srun", SRUN_OPENMPI, test_debug_launch);
        g_test_add_data_func("/debug-launch-in-job", "salloc " SHAPE " mpirun.openmpi",
                             test_debug_launch);
    }
    g_test_add_func("/page-output", test_page_output);
    g_test_add_func("/source-on-one-node", test_source_on_one_node);
    g_test_add_func("/debug-joins", test_debug_joins);
    g_test_add_func("/second-user", test_second_user);
    g_test_add_func("/one-node-opens-no-port", test_one_node_opens_no_port);
    if (g_test_slow()) {
        add_torch_cases();
        g_test_add_func("/later-exception-is-held", test_later_exception_is_held);
        g_test_add_func("/truncation", test_truncation);
        g_test_add_func("/time-limit", test_time_limit);
        g_test_add_func("/offline-time-limit", test_offline_time_limit);
        g_test_add_func("/cut-node", test_cut_node);
    }
    return suite_run();
}
