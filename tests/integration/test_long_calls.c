/* System calls end as they do without Rankle, whatever stops their threads go through. */
#include "support/hang_job.h"

#include "node/target/proc.h"

static void build(const char *name, const char *flags)
{
    shell_ok("[ -e %s ] || cc -w -g %s -D_GNU_SOURCE -pthread \"$FIXTURES/long_calls.c\" -o %s",
             name, flags, name);
}

typedef struct {
    const char *name, *way;
    const char *launch; // Of the watched program.
    bool is_quick;
} Disturbance;

#define DYNAMIC "\"$RANKLE\" run ./calls"
#define STATIC "\"$RANKLE\" run \"$RANKLE\" wrap ./static"
#define OLD_KERNEL "./without_pidfd_getfd " DYNAMIC

static const Disturbance disturbances[] = {
    {"ignored", "ignored", DYNAMIC, true},
    {"handled", "handled", DYNAMIC, true},
    {"stopped", "stopped", DYNAMIC, true},
    {"late", "late", DYNAMIC},
    {"flood", "flood", DYNAMIC},
    {"static/ignored", "ignored", STATIC, true},
    {"static/handled", "handled", STATIC},
    {"static/flood", "flood", STATIC},
    {"old-kernel/ignored", "ignored", OLD_KERNEL, true},
    {"old-kernel/handled", "handled", OLD_KERNEL},
    {"old-kernel/late", "late", OLD_KERNEL},
    {"old-kernel/flood", "flood", OLD_KERNEL},
};

static void test_signals(gconstpointer data)
{
    const Disturbance *disturbance = data;
    const char *way = disturbance->way;
    build("calls", "");
    build("static", "-static");
    shell_ok("[ -e without_pidfd_getfd ] || cc \"$FIXTURES/without_pidfd_getfd.c\" -o "
             "without_pidfd_getfd");
    g_autoptr(Job) alone = job_start("./calls %s 2>/dev/null | grep -v ready >alone", way);
    g_autofree char *watched = shell_output("%s %s | grep -v ready", disturbance->launch, way);
    job_finish(alone);
    g_autofree char *expected = shell_output("cat alone");
    g_assert_cmpstr(watched, ==, expected);
    bool is_real = g_str_equal(way, "handled") || g_str_equal(way, "stopped");
    assert_contains(watched, is_real ? "epoll_wait: -1, Interrupted" : "epoll_wait: 0, Success\n");
}

// The fixture checks each result itself, and passes without Rankle too.
static void test_cut_calls(gconstpointer flags)
{
    shell_ok("cc -g %s -D_GNU_SOURCE -pthread \"$FIXTURES/cut_calls.c\" -o cut_calls",
             (const char *)flags);
    shell_ok("./cut_calls");
    shell_ok("\"$RANKLE\" run \"$RANKLE\" wrap ./cut_calls");
}

// The calls are restarted shortly before their timeouts, and then the tracer goes.
static void test_release(gconstpointer flags)
{
    g_autofree char *all_flags = g_strconcat("-DTIMEOUT_MS=5000 ", flags, NULL);
    build("released", all_flags);
    g_autoptr(Job) alone = job_start("./released late 2>/dev/null | grep -v ready >alone");
    g_autoptr(Job) job =
        job_start("exec \"$RANKLE\" run \"$RANKLE\" wrap ./released late >watched 2>/dev/null");
    shell_ok("until grep -qs ready watched; do sleep 0.01; done; \"$RANKLE\" release %d", job->pid);
    g_assert_cmpint(job_finish(job), ==, 0);
    job_finish(alone);
    // poll() cannot wait for room in a Unix listener's queue, so that connect() does begin anew.
    g_autofree char *watched = shell_output("sed '/^ready/d; /^connect/s/, begun anew//' watched");
    g_autofree char *expected = shell_output("cat alone; rm released watched");
    g_assert_cmpstr(watched, ==, expected);
    assert_contains(watched, "epoll_wait: 0, Success\n");
}

// A thread that does the rest of its call on a detour shows its own stack.
static void test_stacks_on_detour(gconstpointer launch)
{
    build("calls", "");
    build("static", "-static");
    g_autoptr(Job) job = job_start("exec %s ignored 2>/dev/null", (const char *)launch);
    pid_t pid = hang_job_await_ready(job);
    g_autofree char *stacks = shell_output("\"$RANKLE\" stacks --format folded %d", pid);
    assert_matches(stacks, "make_call;write_pipe;transfer;[_a-zA-Z]*write[ ;]");
    assert_lacks(stacks, "detour");
    g_assert_cmpint(job_finish(job), ==, 0);
}

static bool is_alive(pid_t pid)
{
    RkProcStat stat;
    return rk_proc_stat(pid, &stat) && stat.state != 'Z';
}

// The program ends only once all its timeouts have passed, however often it is looked at.
static void look_until_it_ends(const char *prefix, const char *program)
{
    g_autoptr(Job) job = job_start("exec %s ./%s 2>/dev/null", prefix, program);
    pid_t pid = hang_job_await_ready(job);
    shell_ok("\"$RANKLE\" stacks --format json -o look.json %d", pid);
    while (is_alive(pid)) {
        output_free(shell("\"$RANKLE\" stacks --samples 5 --interval 20ms %d", pid));
    }
    g_assert_cmpint(job_finish(job), ==, 0);
    g_autofree char *output = job_output(job);
    for (const char **word = (const char *[]){"Interrupted", "early", NULL}; *word; word++) {
        assert_lacks(output, *word);
    }
    assert_jq("look.json", "[.stacks[].note // empty]", "[]");
    // Only a frame of unknown size, in a function that is called through a pointer, is in doubt.
    assert_jq("look.json",
              "[.stacks[].frames | select(any(.guessed)) | .[-2].function] - [\"wait_epoll\"]",
              "[]");
    assert_jq("look.json",
              "[.stacks[].frames | map(.function) | select(index(\"wait_epoll\")) | .[-3:-1][]]",
              "[\"make_call\",\"wait_epoll\"]");
}

static void test_stacks(gconstpointer flags)
{
    build("looked", flags);
    look_until_it_ends("", "looked");
    shell_ok("rm looked");
}

// A thread that runs in the kernel cannot be read without a stop, which cuts its call short.
static void test_stacks_of_busy_call(void)
{
    shell_ok("cc -g -D_GNU_SOURCE \"$FIXTURES/busy_reader.c\" -o busy_reader");
    g_autoptr(Job) job = job_start("exec ./busy_reader");
    g_autofree char *stacks =
        shell_output("\"$RANKLE\" stacks --samples 10 --interval 20ms --format folded %d",
                     hang_job_await_ready(job));
    assert_matches(stacks, "main;[_a-zA-Z]*read");
    g_assert_cmpint(job_finish(job), ==, 0);
}

static void test_stacks_through_run(void)
{
    build("calls", "");
    look_until_it_ends("\"$RANKLE\" run", "calls");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
#ifdef __x86_64__
    for (size_t i = 0; i < G_N_ELEMENTS(disturbances); i++) {
        g_autofree char *path = g_strconcat("/long-calls/", disturbances[i].name, NULL);
        if (disturbances[i].is_quick || g_test_slow()) {
            g_test_add_data_func(path, &disturbances[i], test_signals);
        }
    }
    g_test_add_data_func("/long-calls/cut", "", test_cut_calls);
    g_test_add_data_func("/long-calls/stacks", "", test_stacks);
    g_test_add_func("/long-calls/stacks-of-busy-call", test_stacks_of_busy_call);
    g_test_add_data_func("/long-calls/static/stacks-on-detour", STATIC, test_stacks_on_detour);
    if (g_test_slow()) {
        g_test_add_data_func("/long-calls/stacks-on-detour", DYNAMIC, test_stacks_on_detour);
        g_test_add_data_func("/long-calls/static/cut", "-static", test_cut_calls);
        g_test_add_data_func("/long-calls/release", "", test_release);
        g_test_add_data_func("/long-calls/static/release", "-static", test_release);
        g_test_add_data_func("/long-calls/stacks-optimised", "-O2 -fno-omit-frame-pointer",
                             test_stacks);
        g_test_add_data_func("/long-calls/stacks-static", "-static", test_stacks);
        g_test_add_func("/long-calls/stacks-through-run", test_stacks_through_run);
    }
#endif
    return suite_run();
}
