/* `rankle stacks` never harms a job, and says why when it cannot read a rank. */
#include "node/target/proc.h"
#include "support/look.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    N_KILLS = 200,
};

#define WORKERS "[.stacks[] | select(.thread == \"worker\")]"
#define SLEEPER ".stacks[] | select(any(.frames[]; .function == \"nanosleep\"))"
#define MAIN_THREAD ".stacks[] | select(.thread == \"main\" and (.child | not))"

static Job *start_state(const char *scenario)
{
    build_once("odd_states");
    Job *job = job_start("./odd_states %s", scenario);
    ready_pid(job, 0);
    return job;
}

static bool is_in_state(pid_t pid, char state)
{
    RkProcStat stat;
    return rk_proc_stat(pid, &stat) && stat.state == state;
}

static pid_t find_agent(const Job *front_end)
{
    g_autoptr(GArray) tree = list_process_tree(front_end->pid);
    return tree->len > 1 ? g_array_index(tree, pid_t, 1) : 0;
}

// Does not sleep, since a pause lasts for microseconds.
static void await_pause(pid_t pid)
{
    for (gint64 deadline_us = test_deadline_us(); rk_proc_status_number(pid, "TracerPid") <= 0;) {
        g_assert_cmpint(g_get_monotonic_time(), <, deadline_us);
    }
}

static bool has_ended(pid_t pid)
{
    RkProcStat stat;
    return !rk_proc_stat(pid, &stat) || (stat.state == 'Z' && stat.n_threads == 1);
}

// Every other kill is aimed into a pause, which a random moment would seldom hit.
static void kill_one_look(const Job *busy, const Job *idle, int round, GRand *random)
{
    g_autoptr(Job) rankle =
        job_start("$RANKLE stacks --samples 1000000 --interval 1ms %d %d", busy->pid, idle->pid);
    pid_t agent;
    await((agent = find_agent(rankle)));
    bool is_aimed = round % 2;
    if (is_aimed) {
        await_pause(busy->pid);
    }
    gint64 moment_us = g_get_monotonic_time() + g_rand_int_range(random, 0, is_aimed ? 200 : 20000);
    while (g_get_monotonic_time() < moment_us) {
    }
    bool kills_agent = round % 3 != 0, kills_front_end = round % 3 != 1;
    if (kills_agent) {
        g_assert_no_errno(kill(agent, SIGKILL));
    }
    if (kills_front_end) {
        g_assert_no_errno(kill(rankle->pid, SIGKILL));
    }
    int status = job_finish(rankle);
    g_assert_true((kills_front_end && status == 128 + SIGKILL) || (kills_agent && status == 2));
    await(has_ended(agent));
}

static void test_killed(void)
{
    g_autoptr(Job) busy = start_state("signalled");
    g_autoptr(Job) idle = start_state("few-threads");
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < (g_test_slow() ? 5 * N_KILLS : N_KILLS); round++) {
        kill_one_look(busy, idle, round, random);
        assert_job_unharmed(busy);
        assert_job_unharmed(idle);
        g_assert_false(has_ended(busy->pid));
    }
    release(busy);
    release(idle);
}

static void test_signals_are_passed_on(void)
{
    g_autoptr(Job) job = start_state("signalled");
    look(job, "--samples 300 --interval 1ms");
    assert_jq(LOOK, "[.sampling.samples, .unreached]", "[300,[]]");
    release(job);
}

// Looks at @pid as rank 0 beside an ordinary rank, which must be reported in full.
static void assert_unreached(const char *user, pid_t pid, const char *regex)
{
    g_autoptr(Job) other = parked(job_start("%s ./odd_states few-threads", user), 1);
    shell_ok("%s %s stacks --format json %d %d >" LOOK, user, *user ? "./rankle" : "$RANKLE", pid,
             other->pid);
    assert_jq_matches(LOOK, ".unreached | map(\"\\(.ranks) \\(.cause): \\(.reason)\") | add",
                      regex);
    assert_jq(LOOK, MAIN_THREAD " | .ranks + \" \" + (" CALLS_OF(".") ")",
              "1 main > few_threads > park");
    release(other);
}

static void test_uninterruptible(void)
{
    g_autoptr(Job) job = parked(start_state("uninterruptible"), 1);
    await(is_in_state(job->pid, 'D'));
    assert_unreached("", job->pid, "^0 uninterruptible: .*state D.*try --no-pause$");

    look(job, "--no-pause");
    assert_jq_matches(LOOK, MAIN_THREAD " | .frames[-1].function", "clone");
    release(job);
}

// A thread that was told to stop while it slept must not freeze when it wakes, though we live on.
static void test_wakes_between_samples(void)
{
    g_autoptr(Job) job = start_state("uninterruptible");
    await(is_in_state(job->pid, 'D'));
    g_autoptr(Job) rankle = job_start("$RANKLE stacks --samples 2 --interval 1h %d", job->pid);
    await_pause(job->pid);
    release(job);
    g_assert_false(has_ended(rankle->pid));
}

static void test_uninterruptible_thread(void)
{
    g_autoptr(Job) job = parked(start_state("uninterruptible-thread"), 1);
    await(is_in_state(job->pid, 'S'));
    look(job, "");
    assert_jq(LOOK, CALLS_OF(MAIN_THREAD), "main > uninterruptible_thread");
    assert_jq_matches(LOOK, NOTES, "uninterruptible sleep");
    release(job);
}

#define LOCKED "uninterruptible sleep with its memory locked \\(state D.*check the file systems"

// Starts ranks of which the @hung ones (a shell pattern) hang with their address space locked.
static Job *start_on_hung_file_system(unsigned size, const char *hung)
{
    if (!suite_has_fuse()) {
        return NULL;
    }
    build_once("odd_states");
    build_once("hung_file_system");
    shell_ok("ln -sf $(command -v bash) mpirun");
    Job *job = job_start("./mpirun -c 'export PMI_SIZE=%u; for ((r = 0; r < PMI_SIZE; r++)); do "
                         "case $r in %s) p=\"unshare -Ur ./hung_file_system\";; "
                         "*) p=\"./odd_states few-threads\";; esac; PMI_RANK=$r $p <&0 & done; "
                         "for pid in $(jobs -p); do wait $pid || exit; done'",
                         size, hung);
    for (unsigned i = 0; i < size; i++) {
        RkProcStat stat;
        g_assert_true(rk_proc_stat(ready_pid(job, i), &stat));
        await(stat.parent == job->pid || is_in_state(stat.parent, 'D'));
    }
    return job;
}

// Even /proc/PID/environ then hangs its reader.
static void test_hung_file_system(void)
{
    g_autoptr(Job) job = start_on_hung_file_system(4, "0|2");
    if (!job) {
        return;
    }
    look(job, "");
    assert_jq_matches(LOOK, ".unreached[] | \"\\(.ranks) \\(.cause): \\(.reason)\"",
                      "^0,2 uninterruptible: .*" LOCKED);
    assert_jq(LOOK, MAIN_THREAD " | .ranks + \" \" + (" CALLS_OF(".") ")",
              "1,3 main > few_threads > park");
    release(job);
}

static void test_hung_file_system_holds_all(void)
{
    g_autoptr(Job) job = start_on_hung_file_system(2, "*");
    if (!job) {
        return;
    }
    g_autoptr(Output) output = shell("$RANKLE stacks %d", job->pid);
    g_assert_cmpint(output->status, ==, 2);
    assert_matches(output->err, LOCKED);

    RkProcStat server;
    g_assert_true(rk_proc_stat(ready_pid(job, 0), &server));
    assert_unreached("", server.parent, "^0 uninterruptible: .*" LOCKED);
    release(job);
}

static void test_traced(void)
{
    g_autoptr(Job) job = parked(start_state("few-threads"), 1);
    g_assert_no_errno(ptrace(PTRACE_SEIZE, job->pid, NULL, NULL));
    assert_unreached("", job->pid, "^0 traced: .*already traced by test_harmless .*; detach that");
    g_assert_cmpint(rk_proc_status_number(job->pid, "TracerPid"), ==, getpid());

    shell_ok("$RANKLE stacks --no-pause --format json %d >" LOOK, job->pid);
    assert_jq_matches(LOOK, CALLS_OF(MAIN_THREAD), "park$");

    g_assert_no_errno(ptrace(PTRACE_INTERRUPT, job->pid, NULL, NULL));
    g_assert_no_errno(waitpid(job->pid, NULL, 0));
    g_assert_no_errno(ptrace(PTRACE_DETACH, job->pid, NULL, NULL));
    release(job);
}

static void test_traced_thread(void)
{
    g_autoptr(Job) job = start_state("traced-thread");
    shell_ok("$RANKLE stacks --format json %d >" LOOK, job->pid);
    assert_jq_matches(LOOK, CALLS_OF(MAIN_THREAD), "^main > traced_thread$");
    assert_jq_matches(LOOK, WORKERS "[].note", "already traced by odd_states");
    g_assert_cmpint(job_finish(job), ==, 0);
}

static void test_stopped(void)
{
    g_autoptr(Job) job = parked(start_state("few-threads"), 1);
    kill(job->pid, SIGSTOP);
    await(is_in_state(job->pid, 'T'));
    assert_unreached("", job->pid, "^0 stopped: .*`kill -CONT [0-9]+` resumes it$");
    g_assert_true(is_in_state(job->pid, 'T'));
    kill(job->pid, SIGCONT);
    release(job);
}

static bool is_all_stopped_by_signal(pid_t pid)
{
    g_autoptr(GArray) threads = rk_proc_list_threads(pid);
    bool is_stopped = true;
    for (size_t i = 0; i < threads->len; i++) {
        is_stopped = is_stopped && is_in_state(g_array_index(threads, pid_t, i), 'T');
    }
    return is_stopped;
}

// A batch system may suspend or resume a job at any moment, and both must take effect.
static void test_stopped_during_pause(void)
{
    g_autoptr(Job) job = start_state("few-threads");
    g_autoptr(Job) rankle =
        job_start("while :; do $RANKLE stacks --samples 1000000 --interval 1ms %d; done", job->pid);
    for (int round = 0; round < 10; round++) {
        await_pause(job->pid);
        kill(job->pid, SIGSTOP);
        await(is_all_stopped_by_signal(job->pid));
        kill(job->pid, SIGCONT);
    }
    g_clear_pointer(&rankle, job_free);
    release(job);
}

static void test_exited(void)
{
    g_autoptr(Job) job = start_state("few-threads");
    kill(job->pid, SIGTERM);
    await(has_ended(job->pid));
    assert_unreached("", job->pid, "^0 exited: .*the job's output may say why$");
    g_assert_cmpint(job_finish(job), ==, 128 + SIGTERM);
}

static void test_exiting(void)
{
    g_autoptr(Job) job = start_state("exiting");
    pid_t pid = ready_pid(job, 0);
    g_assert_false(has_ended(pid));
    assert_unreached("", pid, "^0 exited: process [0-9]+ is exiting");
    release(job);
}

// The parent must hear of the death, though a tracer comes first.
static void test_dies_during_pause(void)
{
    g_autoptr(Job) other = start_state("few-threads");
    for (int round = 0; round < 10; round++) {
        g_autoptr(Job) job = start_state("few-threads");
        g_autoptr(Job) rankle = job_start("$RANKLE stacks --samples 1000000 --interval 1ms "
                                          "--timeout 1h %d %d",
                                          job->pid, other->pid);
        await_pause(job->pid);
        kill(job->pid, SIGKILL);
        g_assert_cmpint(job_finish(job), ==, 128 + SIGKILL);
        g_assert_false(has_ended(rankle->pid));
    }
    release(other);
}

static void test_another_users(void)
{
    if (!suite_has_root("to start a process as another user")) {
        return;
    }
    g_autoptr(Job) job = start_state("few-threads");
    assert_unreached(as_ordinary_user(), job->pid, "^0 denied: .*belongs to root .*as that user$");
    release(job);
}

static void test_not_dumpable(void)
{
    build_once("odd_states");
    g_autoptr(Job) job = parked(job_start("%s ./odd_states secretive", as_ordinary_user()), 1);
    assert_unreached(as_ordinary_user(), job->pid, "^0 denied: .*PR_SET_DUMPABLE; only root");
    release(job);
}

static void test_zombie_leader(void)
{
    g_autoptr(Job) job = parked(start_state("zombie-leader"), 1);
    await(is_in_state(job->pid, 'Z'));
    look(job, "");
    assert_calls("survivor > park");
    assert_jq(LOOK, "[.stacks[].threads, .unreached]", "[1,[]]");
    release(job);
}

static void test_many_threads(void)
{
    g_autoptr(Job) job = parked(start_state("many-threads"), 1);
    look(job, "");
    assert_calls("main > many_threads > park");
    assert_jq(LOOK, WORKERS " | [.[].threads, (" CALLS_OF(".[]") ")]", "[2000,\"worker\"]");
    release(job);
}

static void test_threads_come_and_go(void)
{
    g_autoptr(Job) job = start_state("churn");
    for (int round = 0; round < (g_test_slow() ? 100 : 4); round++) {
        look(job, "--timeout 1h");
        assert_jq_matches(LOOK, CALLS_OF(MAIN_THREAD), "^main > churn > park");
        assert_jq(LOOK, "[.unreached, .notes]", "[[],[]]");
    }
    release(job);
}

static bool is_seen_sleeping(const Job *job, const Job *other)
{
    shell_ok("$RANKLE stacks --format json %d %d >" LOOK, job->pid, other->pid);
    g_autofree char *stack = jq(LOOK, SLEEPER);
    return *stack != '\0';
}

// The list of libraries is read before the pause, so it may be out of date by then.
static void test_libraries_come_and_go(void)
{
    shell_ok("gcc -g -shared -fPIC -o plugin.so $FIXTURES/plugin.c");
    g_autoptr(Job) job = start_state("plugins");
    g_autoptr(Job) other = start_state("many-threads"); // Its long list widens the gap.
    for (int round = 0; round < (g_test_slow() ? 50 : 2); round++) {
        await(is_seen_sleeping(job, other));
        assert_jq(LOOK, CALLS_OF(SLEEPER), "load_and_unload > plugin_work");
    }
    release(other);
    release(job);
}

static void test_hostile_names(void)
{
    shell_ok("gcc -g -D_GNU_SOURCE -pthread -o hostile $FIXTURES/hostile_names.c $FIXTURES/park.c "
             "&& objcopy -g hostile bare "
             "--redefine-sym park_in_thread=$'\\e[31m\"];injected->symbol[\\\\' "
             "&& mv bare $'\\e[1m\"{a|b}\\n<bare>'");
    g_autoptr(Job) job = parked(job_start("exec 3<&0; ./hostile <&3 & ./*bare* <&3; wait $!"), 2);
    look(job, "");
    assert_jq(LOOK,
              "[.stacks[] | .thread, .program, (.frames[] | .function, .file) | values "
              "| select(test(\"\\u001b\"))] | unique | length",
              "4");
    for (const char *const *format = (const char *[]){"text", "folded", "json", "dot", NULL};
         *format; format++) {
        g_autofree char *text = shell_output(
            "$RANKLE stacks --all-frames --format %s %d | tee shown", *format, job->pid);
        assert_contains(text, "injected");
        g_assert_true(g_utf8_validate(text, -1, NULL));
        assert_matches(text, "\\A[\\P{Cc}\\n\\t]*\\z");
    }
    // Graphviz finds only the numbered nodes that Rankle wrote.
    g_autofree char *nodes = shell_output("dot -Tplain shown | awk '$1 == \"node\" {print $2}'");
    assert_matches(nodes, "\\A([0-9]+\\n)+\\z");
    release(job);
}

static void test_no_pause(void)
{
    shell_ok("gcc -g -O2 -fomit-frame-pointer -o chain " CHAIN_SOURCES);
    g_autoptr(Job) job = parked(job_start("./chain"), 1);
    int64_t switches = rk_proc_status_number(job->pid, "voluntary_ctxt_switches");
    look(job, "--no-pause");
    assert_calls(CHAIN);
    g_assert_cmpint(rk_proc_status_number(job->pid, "voluntary_ctxt_switches"), ==, switches);
    release(job);
}

static void test_no_pause_running(void)
{
    g_autoptr(Job) job = start_state("signalled");
    look(job, "--no-pause");
    assert_jq_matches(LOOK, ".stacks[] | select(.thread == \"thread\").note",
                      "^it runs, so only a pause can show where$");
    release(job);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/harmless/killed", test_killed);
    g_test_add_func("/harmless/signals-are-passed-on", test_signals_are_passed_on);
    g_test_add_func("/harmless/uninterruptible", test_uninterruptible);
    g_test_add_func("/harmless/wakes-between-samples", test_wakes_between_samples);
    g_test_add_func("/harmless/uninterruptible-thread", test_uninterruptible_thread);
    g_test_add_func("/harmless/hung-file-system", test_hung_file_system);
    g_test_add_func("/harmless/hung-file-system-holds-all", test_hung_file_system_holds_all);
    g_test_add_func("/harmless/traced", test_traced);
    g_test_add_func("/harmless/traced-thread", test_traced_thread);
    g_test_add_func("/harmless/stopped", test_stopped);
    g_test_add_func("/harmless/stopped-during-pause", test_stopped_during_pause);
    g_test_add_func("/harmless/exited", test_exited);
    g_test_add_func("/harmless/exiting", test_exiting);
    g_test_add_func("/harmless/dies-during-pause", test_dies_during_pause);
    g_test_add_func("/harmless/another-users", test_another_users);
    g_test_add_func("/harmless/not-dumpable", test_not_dumpable);
    g_test_add_func("/harmless/zombie-leader", test_zombie_leader);
    g_test_add_func("/harmless/many-threads", test_many_threads);
    g_test_add_func("/harmless/threads-come-and-go", test_threads_come_and_go);
    g_test_add_func("/harmless/libraries-come-and-go", test_libraries_come_and_go);
    g_test_add_func("/harmless/hostile-names", test_hostile_names);
    g_test_add_func("/harmless/no-pause", test_no_pause);
    g_test_add_func("/harmless/no-pause-running", test_no_pause_running);
    return suite_run();
}
