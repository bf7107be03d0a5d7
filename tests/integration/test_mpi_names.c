/* The names of MPI calls that have no frame, since they end in a jump to nameless code. */
#include "support/survey.h"

#define CALLS "[.stacks[0].frames[].function // empty | select(startswith(\"MPI_\"))] | join(\" \")"

static void assert_names(const char *command, const char *expected)
{
    g_autoptr(Job) job = survey_start(1, "%s", command);
    survey_save(job, "");
    assert_jq("report.json", CALLS, expected);
}

static void test_direct_calls(void)
{
    assert_names("./plt plain", "MPI_Recv");
    assert_names("./plt prepared", "MPI_Probe");
    assert_names("./got prepared", "MPI_Probe");
    assert_names("./plt shared", "MPI_Waitall");
}

// The caller's instruction does not name these.
static void test_indirect_calls(void)
{
    assert_names("./plt pointer", "MPI_Recv");
    assert_names("./plt tail-call", "MPI_Ssend");
}

static void test_no_guess(void)
{
    assert_names("./plt shared-through-pointer", "");
}

static void test_debugger(void)
{
    g_autoptr(Job) job = survey_start(1, "./plt plain");
    g_autofree char *text = shell_output("\"$RANKLE\" debug --batch -ex frame %d", job->pid);
    assert_contains(text, "Stopped in MPI_Recv, called by main");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    shell_ok("build() { gcc -O2 -fno-ipa-icf \"$FIXTURES/jumping_mpi.c\" \"$@\"; }; "
             "build -s -shared -fPIC -o libmpi.so.12 && "
             "build -g -DPROGRAM ./libmpi.so.12 -o plt && "
             "build -g -DPROGRAM -fno-plt ./libmpi.so.12 -o got");
    g_test_add_func("/direct-calls", test_direct_calls);
    g_test_add_func("/indirect-calls", test_indirect_calls);
    g_test_add_func("/no-guess", test_no_guess);
    g_test_add_func("/debugger", test_debugger);
    return suite_run();
}
