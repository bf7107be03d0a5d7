/* Breakpoints that trap at each pass: conditions that only gdb can evaluate, and software
 * watchpoints. */
#include "node/doctor/machine.h"
#include "support/hang_job.h"
#include "support/python.h"
#include "support/steer.h"

#include <string.h>

#define AT(mark) place("trapping.c", mark)
#define ENDLESS "1000000000000"

static Job *start(const char *debugger, const char *options, const char *count)
{
    hang_job_build("openmpi", "trapping");
    shell_ok("printf '#!/bin/bash\\nexec %s \"$@\" > >(tee gdb.log)' >logged && chmod +x logged",
             debugger);
    return steer_start("--debugger ./logged %s -- mpirun.openmpi -n 2 ./trapping.openmpi %s",
                       options, count);
}

static void test_each_rank_has_its_condition(const void *debugger)
{
    g_autoptr(Job) session = start(debugger, "", "500");
    g_free(steer(session, "set $wanted = 100 + 20 * $rank"));
    assert_steer(session, "Breakpoint 1", "break %s if i == $wanted", AT("loop"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 1", "continue");
    assert_reply(session, "[0] 100\n[1] 120", "print i");
    g_autofree char *hits = shell_output("grep -c '^.stopped,reason=\"breakpoint-hit' gdb.log");
    g_assert_cmpint(g_ascii_strtoll(hits, NULL, 10), <, 200); // Of 222.

    g_free(steer(session, "condition 1 $_streq(name, \"warm\")"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 1", "continue");
    assert_reply(session, "[0-1] 200", "print i");
    g_free(steer(session, "condition 1 (int)strcmp(name, \"warm\") + $wanted * 0 < 0"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 1", "continue");
    assert_reply(session, "[0-1] 300", "print i");
    g_free(steer(session, "condition 1 $wanted == *name + 1000"));
    assert_steer(session, "Cannot access memory", "continue");
    assert_reply(session, "[0-1] 400", "print i");
}

static void test_side_effects_happen_once(const void *debugger)
{
    g_autoptr(Job) session = start(debugger, "", "100");
    g_free(steer(session, "set $n = 0"));
    assert_steer(session, "Breakpoint 1", "break %s if $n++ == 10", AT("loop"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 1", "continue");
    assert_reply(session, "[0-1] 1", "print i == 10 && $n == 11");
    if (!rk_machine_has_amx()) {
        g_free(steer(session, "condition 1 i > $n + 9 && count_call(i) == 25"));
        assert_steer(session, "^\\[0-1\\] Breakpoint 1", "continue");
        assert_reply(session, "[0-1] 5", "print n_calls");
    }
    g_free(steer(session, "delete 1"));
    assert_steer(session, "Breakpoint 2", "break %s if i == -$n", AT("loop"));
    assert_steer(session, rk_machine_has_amx() ? "reached 89 times" : "reached 74 times",
                 "continue");
}

// Resumes the job until a reply has the notice. Returns that reply.
static char *run_until_notice(Job *session)
{
    char *reply = steer(session, "continue");
    for (gint64 deadline_us = test_deadline_us(); !strstr(reply, "of the run's time");) {
        g_assert_cmpint(g_get_monotonic_time(), <, deadline_us);
        g_free(reply);
        reply = steer(session, "wait");
    }
    return reply;
}

static void assert_halts_without_more_notices(Job *session)
{
    for (int i = 0; i < (g_test_slow() ? 20 : 3); i++) {
        g_autofree char *halted = steer(session, "halt");
        assert_contains(halted, "Halted, main at trapping.c");
        assert_reply(session, "[0-1] " ENDLESS "", "print count");
        g_autofree char *reply = steer(session, "continue");
        assert_lacks(reply, "of the run's time");
    }
}

static void run_to_start(Job *session)
{
    assert_steer(session, "Breakpoint 1", "break %s", AT("start"));
    g_free(steer(session, "continue"));
    g_autofree char *reply = NULL;
    await((g_free(reply), reply = steer(session, "print argc"), g_str_equal(reply, "[0-1] 2")));
}

static void test_software_watchpoint(const void *debugger)
{
    g_autoptr(Job) session = start(debugger, "--timeout 200ms", ENDLESS);
    run_to_start(session);
    g_free(steer(session, "set can-use-hw-watchpoints 0"));
    assert_steer(session, "Watchpoint 2", "watch large");
    g_autofree char *reply = run_until_notice(session);
    assert_matches(reply,
                   "(?s)Watchpoint 2 takes at least \\d0% .*one instruction at a time.*watch -l");
    assert_halts_without_more_notices(session);
}

static void test_slow_condition(const void *debugger)
{
    g_autoptr(Job) session = start(debugger, "--timeout 200ms", ENDLESS);
    run_to_start(session);
    assert_steer(session, "Breakpoint 2", "break %s if $_strlen(names[0]) == 1", AT("loop"));
    g_autofree char *reply = run_until_notice(session);
    assert_matches(reply, "(?s)Breakpoint 2 takes at least \\d0% .*since .*_strlen.*seldom true");
    assert_halts_without_more_notices(session);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    static const struct {
        const char *name;
        GTestDataFunc run;
        bool is_quick;
    } tests[] = {{"own-conditions", test_each_rank_has_its_condition, true},
                 {"side-effects", test_side_effects_happen_once, true},
                 {"software-watchpoint", test_software_watchpoint, true},
                 {"slow-condition", test_slow_condition}};
    static const char *const gdbs[][2] = {{"gdb", "gdb"}, {"newest-gdb", TOOLS "/gdb/bin/gdb"}};
    for (size_t i = 0; i < G_N_ELEMENTS(gdbs); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(tests); j++) {
            g_autofree char *path = g_strdup_printf("/%s/%s", gdbs[i][0], tests[j].name);
            if (g_test_slow() || (i == 0 && tests[j].is_quick)) {
                g_test_add_data_func(path, gdbs[i][1], tests[j].run);
            }
        }
    }
    return suite_run();
}
