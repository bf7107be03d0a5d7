// A huge value is summarised, and the command that Rankle names shows all of it.
#include "support/python.h"
#include "support/steer.h"

#include <string.h>

typedef struct {
    const char *expression;
    const char *summary; // What follows the printed value. These two are regular expressions.
    const char *end;     // Of the whole value.
} Row;

static Job *run_to_filled(const char *file, const char *arguments)
{
    Job *session = steer_start("%s", arguments);
    assert_steer(session, "Tracepoint 1", "trace %s field", place(file, "filled"));
    assert_steer(session, "Breakpoint 2", "break %s", place(file, "filled"));
    assert_steer(session,
                 "(?s)Trace 1, hit 1: field = .*, max \\d+.*`values field` shows all of it while",
                 "continue");
    return session;
}

static void assert_rows(Job *session, const Row *rows)
{
    for (const Row *row = rows; row->expression; row++) {
        g_test_message("%s", row->expression);
        g_autofree char *brief = steer(session, "print %s", row->expression),
                        *whole = steer(session, "values %s", row->expression),
                        *advice =
                            g_strdup_printf("%s\n\\[\\] Cut short; `values \\Q%s\\E` shows all",
                                            row->summary, row->expression);
        assert_matches(brief, advice);
        g_assert_cmpuint(strlen(brief), <, 5000);
        assert_matches(whole + MAX(strlen(whole), 100) - 100, row->end);
        g_assert_null(strstr(whole, "..."));
    }
    g_autofree char *locals = steer(session, "info locals");
    assert_matches(locals, "(?s) elements.*Cut short; `values EXPRESSION` shows all");
    g_assert_null(strstr(locals, "max-value-size"));
}

static void test_cxx(gconstpointer options)
{
    static const Row rows[] = {
        {"field", "\\(100000 elements, min 0, max 99999, 1 NaN\\)", "99998, 99999}$"},
        {"*pointer@100000", "\\(100000 elements, min 0, max 99999, 1 NaN\\)", "99998, 99999}$"},
        {"/x grid", "0xc7...}...}  \\(120000 elements, min 0, max 99999\\)",
         "0x1869f}, {0x0 <repeats 400 times>} <repeats 50 times>}$"},
        {"mesh", "\\d\\.\\.\\.}, last = 77}", "99999}, last = 77}$"},
        {"page", "\\(70000 characters\\)", "defg\"$"},
        {"row", "\\(300 elements, min 99700, max 99999\\)", "99899}$"},
        {"letters", "\\(5000 characters\\)", "klmno\"$"},
        {"text", "\\(5000 characters\\)", "klmno\"$"},
        {"numbers", "\\(400 elements, min 0, max 399\\)", "399}$"},
        {"squares", "\\.\\.\\.}", "\\[499\\] = 249001}$"},
        {NULL},
    };
    shell_ok("c++ -g \"$FIXTURES/huge_values.cpp\" -o huge");
    g_autofree char *arguments = g_strconcat(options, " -- ./huge", NULL);
    g_autoptr(Job) session = run_to_filled("huge_values.cpp", arguments);
    assert_rows(session, rows);
    assert_steer(session, "\"wait...\"\\z", "print dots");
    assert_steer(session, "\\A.*\\z", "print printer");
    assert_reply(session, "", "set print max-depth 1");
    assert_rows(session, (const Row[]){{"mesh", "", "99999}, last = 77}$"}, {NULL}});
    assert_steer(session, "`values row` shows", "display row");
    assert_steer(session, "(?s)1: row = .*`values row` shows all of it.\\z", "next");
}

static void test_fortran(gconstpointer options)
{
    static const Row rows[] = {
        {"field", "\\(60000 elements, min 1, max 60000, 0 NaN\\)", "59999, 60000\\) ?\\)$"},
        {"field(:,2:300)", "\\(59800 elements, min 201, max 60000, 0 NaN\\)", "60000\\) ?\\)$"},
        {"mesh", "", "19999, 20000\\) \\)$"},
        {"page", "\\(70000 characters\\)", "the end'$"},
        {NULL},
    };
    shell_ok("gfortran -g \"$FIXTURES/huge_values.f90\" -o huge");
    g_autofree char *arguments = g_strconcat(options, " -- ./huge", NULL);
    g_autoptr(Job) session = run_to_filled("huge_values.f90", arguments);
    assert_rows(session, rows);
}

static void test_python(void)
{
    static const Row rows[] = {
        {"numbers", "…  \\(50000 elements, min 0, max 49999\\)", "49999\\]$"},
        {"text", "…  \\(80007 characters\\)", "the end'$"},
        {"table", "…  \\(2000 elements\\)", "'key1999': 1999}$"},
        {"field", "\\(float64\\[5000\\] on cpu, min 0, max 4999, 0 NaN\\)", "(4.999e\\+03|4999)"},
        {"[field]", "", "(4.999e\\+03|4999)"},
        {NULL},
    };
    g_autoptr(Job) session =
        run_to_filled("huge_values.py", "-- " DEBIAN_PYTHON " \"$FIXTURES/huge_values.py\"");
    assert_rows(session, rows);
    assert_reply(session, "[0] 'wait...'", "print dots");
    assert_reply(session, "[0] 1000", "print numpy.get_printoptions()['threshold']");
    if (g_test_slow()) {
        assert_steer(session, "Saved", "gcore core");
        g_autoptr(Job) afterwards = steer_start("core");
        // From memory, a list has no range and a string no length.
        assert_rows(afterwards, (const Row[]){{"numbers", "\\(50000 elements\\)", rows[0].end},
                                              {"text", "…", rows[1].end},
                                              rows[2],
                                              rows[3],
                                              {NULL}});
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_data_func("/cxx", "", test_cxx);
    g_test_add_func("/python", test_python);
    if (g_test_slow()) {
        static const char newest[] = "--debugger " TOOLS "/gdb/bin/gdb";
        g_test_add_data_func("/fortran", "", test_fortran);
        g_test_add_data_func("/cxx-in-newest-gdb", newest, test_cxx);
        g_test_add_data_func("/fortran-in-newest-gdb", newest, test_fortran);
    }
    return suite_run();
}
