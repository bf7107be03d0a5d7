// Tracepoints log the same way in Python as in compiled code.
#include "support/python.h"
#include "support/steer.h"

#define SCRIPT "\"$FIXTURES/mixed.py\""

static void test_python_values_and_errors(void)
{
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON " " SCRIPT);
    assert_steer(session, "Tracepoint 1 at", "trace %s step, missing, [step, 7] if step == 2",
                 place("mixed.py", "loop"));
    assert_steer(session, "Tracepoint 2 at", "trace %s", place("mixed.py", "comprehension"));
    assert_reply(session,
                 "[0] Trace 1, hit 1: step = 2, missing: NameError: name 'missing' is not defined, "
                 "[step, 7] = [2, 7]\n"
                 "[0] Trace 2, hit 1\n"
                 "[0] Exited with status 0",
                 "continue");
}

static void test_python_never_hit(void)
{
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON " " SCRIPT);
    assert_steer(session, "Tracepoint 1 at absent.py:3 is pending", "trace absent.py:3 x");
    assert_steer(session, "Tracepoint 1 at absent.py:3 was never hit: that file was never imported",
                 "continue");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/python-values-and-errors", test_python_values_and_errors);
    g_test_add_func("/python-never-hit", test_python_never_hit);
    return suite_run();
}
