/* System calls end as they do without Rankle, whatever stops their threads go through. */
#include "support/hang_job.h"

#include "node/target/proc.h"

static void build(const char *name, const char *flags)
{
    shell_ok("[ -e %s ] || cc -w -g %s -D_GNU_SOURCE -pthread \"$FIXTURES/long_calls.c\" -o %s",
             name, flags, name);
}

static void test_signals(gconstpointer data)
{
    const char *way = data;
    build("calls", "");
    g_autoptr(Job) alone = job_start("./calls %s 2>/dev/null | grep -v ready >alone", way);
    g_autofree char *watched = shell_output("\"$RANKLE\" run ./calls %s | grep -v ready", way);
    job_finish(alone);
    g_autofree char *expected = shell_output("cat alone");
    g_assert_cmpstr(watched, ==, expected);
    bool is_real = g_str_equal(way, "handled") || g_str_equal(way, "stopped");
    assert_contains(watched, is_real ? "epoll_wait: -1, Interrupted" : "epoll_wait: 0, Success\n");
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

static void test_stacks_through_run(void)
{
    build("calls", "");
    look_until_it_ends("\"$RANKLE\" run", "calls");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
#ifdef __x86_64__
    static const char *const ways[] = {"ignored", "handled", "stopped", "late", "flood"};
    for (size_t i = 0; i < (g_test_slow() ? G_N_ELEMENTS(ways) : 3); i++) {
        g_autofree char *path = g_strconcat("/long-calls/", ways[i], NULL);
        g_test_add_data_func(path, ways[i], test_signals);
    }
    g_test_add_data_func("/long-calls/stacks", "", test_stacks);
    if (g_test_slow()) {
        g_test_add_data_func("/long-calls/stacks-optimised", "-O2 -fno-omit-frame-pointer",
                             test_stacks);
        g_test_add_data_func("/long-calls/stacks-static", "-static", test_stacks);
        g_test_add_func("/long-calls/stacks-through-run", test_stacks_through_run);
    }
#endif
    return suite_run();
}
