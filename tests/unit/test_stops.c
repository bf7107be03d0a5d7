/* A stop on its way from gdb's record to the user's words. */
#include "front_end/render/answer_text.h"
#include "front_end/session/resuming.h"
#include "node/gdb/stop_records.h"

#include <signal.h>

static RkStopEvent *parse(const char *line, int interrupt_signal)
{
    RkMiRecord record;
    g_assert_true(rk_mi_parse(line, &record));
    g_autoptr(json_t) values = record.values;
    return rk_stop_event_from_mi(values, &(RkBackendTraits){.interrupt_signal = interrupt_signal});
}

static void test_kinds(void)
{
    static const struct {
        const char *line;
        RkStopEventKind kind;
        int breakpoint, watchpoint;
    } cases[] = {
        {"*stopped,thread-id=\"1\"", RK_EVENT_UNEXPLAINED},
        {"*stopped,reason=\"signal-received\",signal-name=\"0\"", RK_EVENT_INTERRUPTED},
        {"*stopped,reason=\"signal-received\",signal-name=\"SIGSTOP\"", RK_EVENT_INTERRUPTED},
        {"*stopped,reason=\"signal-received\",signal-name=\"SIGSEGV\"", RK_EVENT_SIGNAL},
        {"*stopped,reason=\"breakpoint-hit\",bkptno=\"3\"", RK_EVENT_BREAKPOINT, 3},
        {"*stopped,reason=\"watchpoint-trigger\",wpt={number=\"4\"}", RK_EVENT_WATCHPOINT, 0, 4},
        {"*stopped,reason=\"read-watchpoint-trigger\",hw-rwpt={number=\"5\"}", RK_EVENT_WATCHPOINT,
         0, 5},
        {"*stopped,reason=\"watchpoint-scope\",wpnum=\"6\"", RK_EVENT_WATCHPOINT_SCOPE, 0, 6},
        {"*stopped,reason=\"watchpoint-trigger\",wpt={number=\"4\"},reason=\"breakpoint-hit\","
         "bkptno=\"3\"",
         RK_EVENT_BREAKPOINT, 3, 4},
        {"*stopped,reason=\"exec\",bkptno=\"7\"", RK_EVENT_EXEC, 7},
        {"*stopped,reason=\"location-reached\"", RK_EVENT_STEP_ENDED},
        {"*stopped,reason=\"function-finished\"", RK_EVENT_RETURNED},
        {"*stopped,reason=\"syscall-entry\",bkptno=\"8\"", RK_EVENT_OTHER, 8},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s", cases[i].line);
        g_autoptr(RkStopEvent) event = parse(cases[i].line, 0);
        g_assert_cmpint(event->kind, ==, cases[i].kind);
        g_assert_cmpint(event->breakpoint, ==, cases[i].breakpoint);
        g_assert_cmpint(event->watchpoint, ==, cases[i].watchpoint);
    }
}

// Under a plain gdb, it stops a rank only if the user has asked for that with `handle`.
static void test_interrupt_signal(void)
{
    const char *line = "*stopped,reason=\"signal-received\",signal-name=\"SIGWINCH\"";
    g_autoptr(RkStopEvent) plain = parse(line, 0), vendors = parse(line, SIGWINCH);
    g_assert_false(rk_stop_event_is_interruption(plain));
    g_assert_true(rk_stop_event_is_interruption(vendors));
}

static RkAnswer answer_with(RkStateChange *change)
{
    return (RkAnswer){.schema = &rk_state_change_schema, .body = change};
}

static void assert_words(RkStop stop, const char *expected)
{
    stop.place = (RkPlace){"f", "/src/a.c", 7};
    RkAnswer answer = answer_with(&(RkStateChange){RK_STOPPED, &stop});
    g_autofree char *text = rk_answer_describe(&answer);
    g_assert_cmpstr(text, ==, expected);
}

static void test_words(void)
{
    assert_words((RkStop){RK_STOP_STEP}, "f at a.c:7");
    assert_words((RkStop){RK_STOP_STEP, .callee = "MPI_Recv"}, "In MPI_Recv, called by f at a.c:7");
    assert_words((RkStop){RK_STOP_HALT, .callee = "read", .is_in_worker = true},
                 "Halted in a worker process, in read, called by f at a.c:7");
    assert_words((RkStop){RK_STOP_BREAKPOINT, 2, .gpu = {"1", "3"}},
                 "Breakpoint 2 on the GPU in block 1, thread 3, f at a.c:7");
    assert_words((RkStop){RK_STOP_WATCHPOINT, 1, .old_value = "0", .value = "5"},
                 "Watchpoint 1, f at a.c:7\nOld value = 0\nNew value = 5");
}

static void test_returned_values_share_a_stop(void)
{
    g_autoptr(RkAnswers) changes = rk_answers_new(), values = rk_answers_new();
    for (uint32_t rank = 0; rank < 2; rank++) {
        RkStop stop = {RK_STOP_STEP, .returned = rank ? "4" : "1", .place = {"f", "a.c", 7}};
        RkAnswer change = answer_with(&(RkStateChange){RK_STOPPED, &stop});
        g_autoptr(RkRankSet) ranks = change.ranks = rk_rank_set_new_single(rank);
        rk_split_returned_value(&change, changes, values);
    }
    g_assert_cmpuint(changes->items->len, ==, 1);
    g_assert_cmpuint(values->items->len, ==, 2);
    const RkReturnedValue *second =
        rk_answer_as(values->items->pdata[1], &rk_returned_value_schema);
    g_assert_cmpstr(second->value, ==, "4");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/stops/kinds", test_kinds);
    g_test_add_func("/stops/interrupt-signal", test_interrupt_signal);
    g_test_add_func("/stops/words", test_words);
    g_test_add_func("/stops/returned-values-share-a-stop", test_returned_values_share_a_stop);
    return g_test_run();
}
