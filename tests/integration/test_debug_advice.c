// No breakpoint of `rankle debug` is silent: each cause, on really compiled code.
#include "support/project.h"
#include "support/python.h"
#include "support/steer.h"

#define AT(mark) project_place(mark)
#define ANY "(.|\n)*"

static Job *start(const char *flags, const char *arguments)
{
    shell_ok("g++ %s " PATIENT_LIBRARY " && gcc -g src/loader.c -o loader -ldl", flags);
    return steer_start("-- ./loader ./libpatient.so %s", arguments);
}

static Job *start_linked(const char *build)
{
    shell_ok("%s && gcc -g src/main.c -o app " PATIENT_LINK, build);
    Job *session = steer_start("-- ./app");
    assert_reply(session, "", "input x");
    return session;
}

static void test_late_library(void)
{
    project_enter();
    g_autoptr(Job) session = start("-g", "");
    assert_steer(session, "is pending.\npatient.cpp is in .*libpatient.so, which is not loaded",
                 "break %s", AT("plain"));
    assert_steer(session, "is pending", "break %s", AT("header"));
    assert_steer(session, "Breakpoint 1 is now at patient.cpp:17" ANY "Breakpoint 1, treat at",
                 "c");
    assert_steer(session, "^\\[0\\] Breakpoint 2, halve at patient.h:5", "c");
    assert_reply(session, "[0] Exited with status 0", "c");
}

static void test_no_line_tables(void)
{
    project_enter();
    g_autoptr(Job) session = start("", "");
    assert_steer(session, "libpatient.so, which has no line tables", "break %s", AT("plain"));
    assert_steer(session,
                 "was never hit.\n.*libpatient.so, which has no line "
                 "tables.*-g.*CMAKE_BUILD_TYPE.*setuptools.*nvcc",
                 "c");
}

static void test_rebuilt_before_loading(void)
{
    project_enter();
    g_autoptr(Job) session = start("", "skip");
    assert_steer(session, "which has no line tables", "break %s", AT("plain"));
    shell_ok("g++ -g " PATIENT_LIBRARY);
    g_autofree char *reply = steer(session, "c");
    assert_contains(reply, "was never hit: it was in place, but not reached");
    assert_lacks(reply, "no line tables");
}

static void test_told_on_loading(void)
{
    project_enter();
    shell_ok("mkdir ../far && g++ " PATIENT_LIBRARY " && mv libpatient.so ../far && "
             "gcc -g src/loader.c -o loader -ldl");
    g_autoptr(Job) session = steer_start("-- ./loader ../far/libpatient.so");
    assert_steer(session, "is pending.\nNothing that is loaded", "break %s", AT("plain"));
    assert_steer(session, "is still pending.\n.*libpatient.so, which has no line tables", "c");
}

static void test_some_line_tables(void)
{
    project_enter();
    g_autoptr(Job) session = start_linked("echo 'int other;' >src/other.c && gcc -g -c src/other.c "
                                          "&& g++ other.o " PATIENT_LIBRARY);
    assert_steer(session, "only some of its files, and not for patient.cpp", "b %s", AT("plain"));
}

static void test_never_loaded(void)
{
    project_enter();
    shell_ok("g++ -g " PATIENT_LIBRARY " && gcc -g src/loader.c -o loader -ldl");
    g_autoptr(Job) session = steer_start("-- ./loader absent.so");
    assert_steer(session, "is pending", "break %s", AT("plain"));
    assert_steer(session, "was never hit.\n.*libpatient.so, which was never loaded", "c");
}

static void test_other_copy(void)
{
    project_enter();
    shell_ok("mkdir build && g++ -g -shared -fPIC src/patient.cpp -o build/libpatient.so");
    g_autoptr(Job) session = start("-s", "");
    assert_steer(session, "is pending", "break %s", AT("plain"));
    assert_steer(session,
                 "loaded is .*/libpatient.so, not the one that was built as "
                 ".*/build/libpatient.so.*LD_LIBRARY_PATH=",
                 "c");
}

static void test_names(void)
{
    project_enter();
    g_autoptr(Job) session = start_linked("g++ -g " PATIENT_LIBRARY " && cp -r src copy");
    assert_steer(session, "is pending" ANY "Did you mean .*src/patient.cpp\\?", "b patent.cpp:17");
    assert_steer(session, "is pending" ANY "has a function threat", "b threat");
    assert_steer(session, "^\\[0\\] Breakpoint 3 at patient.cpp:17\n.*from a copy of that file",
                 "b copy/patient.cpp:17");
    assert_steer(session, "Breakpoint 3, treat at patient.cpp:17", "c");
    assert_steer(session, "1 at patent.cpp:17 was never hit" ANY "2 at threat was never hit", "c");
}

static void test_moved_tree(void)
{
    project_enter();
    g_autoptr(Job) session =
        start_linked("g++ -g -ffile-prefix-map=\"$PWD\"=/gone/away " PATIENT_LIBRARY);
    assert_steer(session, "at patient.cpp:17\n.*seem to have moved", "b %s", AT("plain"));
    assert_steer(session, "Breakpoint 1, treat at patient.cpp:17\n17  return halve", "c");
}

static void test_lines(gconstpointer compiler)
{
    project_enter();
    g_autofree char *build = g_strdup_printf("%s -g -O2 " PATIENT_LIBRARY, (const char *)compiler);
    g_autoptr(Job) session = start_linked(build);
    assert_steer(session, "^!\\[0\\] Nothing can stop at .*\n.*never emitted", "b %s",
                 AT("template"));
    assert_steer(session, "^!\\[0\\] Nothing can stop at .*\n.*The next code is on line", "b %s",
                 AT("outside"));
    assert_steer(session, "^\\[0\\] Breakpoint 1 at .*\n.*optimised away.*-O0", "b %s", AT("dead"));
    assert_steer(session, "Breakpoint 1, (treat|halve) at", "c");
}

static void test_stale_source(void)
{
    project_enter();
    g_autoptr(Job) session =
        start_linked("g++ -g " PATIENT_LIBRARY " && touch -d '-1 hour' libpatient.so");
    assert_steer(session, "patient.cpp is newer than .*libpatient.so", "b %s", AT("plain"));
}

static void test_not_reached(void)
{
    project_enter();
    g_autoptr(Job) skipping = start("-g", "skip");
    assert_steer(skipping, "is pending", "break %s", AT("plain"));
    assert_steer(skipping, "was never hit: it was in place, but not reached", "c");
    g_autoptr(Job) session = start("-g", "");
    assert_steer(session, "is pending", "break %s if dose == 3", AT("plain"));
    assert_steer(session, "was never hit: it was reached 1 time, but its condition was false", "c");
}

static void test_workers(gconstpointer gdb)
{
    project_enter();
    shell_ok("g++ -g " PATIENT_LIBRARY " && gcc -g src/loader.c -o loader -ldl");
    static const char *const ways[] = {"fork", "exec ./loader"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        g_autoptr(Job) session = steer_start(
            "--debugger %s -- mpirun -n 2 ./loader ./libpatient.so %s", (char *)gdb, ways[i]);
        assert_steer(session, "is pending", "break %s", AT("plain"));
        assert_steer(session, "\\[0-1\\] Breakpoint 1 in a worker process, treat at", "c");
        assert_reply(session, i ? "[0-1] 8" : "[0-1] 2", "p dose");
        assert_steer(session, "call  loader.c.*\n.*treat  patient.cpp:17", "bt");
        assert_steer(session, "^\\[0-1\\] halve at", "step");
        assert_steer(session, "\\[0-1\\] Breakpoint 1 in a worker process", "c");
        assert_reply(session, i ? "[0-1] 8" : "[0-1] 4", "p dose");
        assert_reply(session, "[0-1] Exited with status 0", "c");
    }
}

// As a packaged application is: no lines anywhere, and calls through stubs.
static void test_no_lines_at_all(void)
{
    shell_ok("echo 'int inner(void) { return raise(SIGILL); } int outer(void) { return inner() + "
             "1; }' | "
             "g++ -O0 -shared -fPIC -include signal.h -x c++ - -o libbare.so && "
             "echo 'int outer(); int main() { return outer(); }' | g++ -x c++ - -L. -lbare "
             "-Wl,-rpath,\"$PWD\" -o bare");
    g_autoptr(Job) session = steer_start("-- ./bare");
    assert_steer(session, "Breakpoint 1 at", "break inner");
    assert_reply(session, "[0] Breakpoint 1, inner in libbare.so", "continue");
    assert_steer(session, "^\\[0\\] SIGILL .* in raise, called by inner in libbare.so$",
                 "continue");
}

static void test_other_program(void)
{
    project_enter();
    shell_ok("gcc src/loader.c -o helper -ldl");
    g_autoptr(Job) session = start("-g", "exec ./helper");
    assert_steer(session, "is pending", "break %s", AT("plain"));
    assert_steer(session, "a child that was not followed: .*/helper. " ANY "status 0", "c");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/late-library", test_late_library);
    g_test_add_func("/no-line-tables", test_no_line_tables);
    g_test_add_func("/rebuilt-before-loading", test_rebuilt_before_loading);
    g_test_add_func("/told-on-loading", test_told_on_loading);
    g_test_add_func("/some-line-tables", test_some_line_tables);
    g_test_add_func("/never-loaded", test_never_loaded);
    g_test_add_func("/other-copy", test_other_copy);
    g_test_add_func("/names", test_names);
    g_test_add_func("/moved-tree", test_moved_tree);
    g_test_add_data_func("/lines/gcc", "g++", test_lines);
    g_test_add_data_func("/lines/clang", "clang++", test_lines);
    g_test_add_func("/stale-source", test_stale_source);
    g_test_add_func("/not-reached", test_not_reached);
    g_test_add_data_func("/workers/debian", "gdb", test_workers);
    g_test_add_func("/other-program", test_other_program);
    if (g_test_slow()) {
        g_test_add_data_func("/workers/latest", TOOLS "/gdb/bin/gdb", test_workers);
    }
    g_test_add_func("/no-lines-at-all", test_no_lines_at_all);
    return suite_run();
}
