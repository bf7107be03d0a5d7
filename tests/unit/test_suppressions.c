/* Each line of a file of suppressions is either understood or refused. */
#include "node/checkers/suppressions.h"
#include "support/shell.h"

#include <string.h>

static GPtrArray *read_rules(const char *text, size_t length, GError **error)
{
    g_assert_true(g_file_set_contents("rules", text, (gssize)length, NULL));
    GPtrArray *rules = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    rk_suppressions_read(rules, "rules", "memcheck", error);
    return rules;
}

static GArray *list_finding(const char *kind, RkFrame place)
{
    RkFinding finding = {"memcheck", kind, "A message", .traces = rk_traces_new()};
    g_array_append_vals(finding.traces,
                        &(RkFindingStack){.frames = rk_frames_new(), .place = place}, 1);
    return g_array_append_val(rk_findings_new(), finding);
}

static bool suppresses(const char *text, const GArray *findings)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) rules = read_rules(text, strlen(text), &error);
    g_assert_no_error(error);
    return rk_suppressions_match(rules, &g_array_index(findings, RkFinding, 0));
}

static void test_understood(void)
{
    static const struct {
        const char *text;
        bool matches;
    } cases[] = {
        {"InvalidRead halo.c:31", true},
        {"InvalidRead\thalo.c:31  # Reviewed: é.", true},
        {"# Old line ends.\rnan a.c\rInvalidRead halo.c:3?\r", true},
        {"InvalidRead src/halo.c:31", true},
        {"InvalidRead ./src/halo.c", true},
        {"InvalidRead ../src/halo.c:31", true},
        {"Invalid* /my work/src/halo.c:*\r\n", true},
        {"* grid::swap<int, 2>", true},
        {"InvalidRead app", true},
        {"InvalidRead rc/halo.c:31", false},
        {"InvalidRead halo.c:3", false},
        {"InvalidWrite halo.c:31", false},
        {"* *caf\xe9*.c\n* *\xef h*o", false},
        {"#InvalidRead halo.c:31", false},
        {"leak operator new\ndata-race a b.c:4\nbarrier k.cu\nerror *\nepoch f\ngrowth g", false},
        {"heap-buffer-overflow f\nstack-buffer-overflow f\nglobal-buffer-overflow f\n"
         "memcpy-param-overlap f\ncalloc-overflow f\ninvalid-allocation-alignment f\n"
         "signed-integer-overflow f\nunsigned-integer-overflow f",
         false},
    };
    g_autoptr(GArray) findings = list_finding(
        "InvalidRead", (RkFrame){"grid::swap<int, 2>", "/my work/src/halo.c", "app", .line = 31});
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        if (suppresses(cases[i].text, findings) != cases[i].matches) {
            g_error("wrong result for %s", cases[i].text);
        }
    }
}

static void test_refused(void)
{
    static const char *const cases[][2] = {
        {"InvalidRead", "not a kind and a place"},
        {"InvalidRead # halo.c:31", "not a kind and a place"},
        {"halo.c:31 InvalidRead", "not a kind and a place"},
        {"InvalidRead,InvalidWrite halo.c", "not a kind and a place"},
        {"InvalidRaed halo.c:31", "known to report"},
        {"invalidread halo.c:31", "known to report"},
        {"please ignore this", "known to report"},
        {"InvalidRead halo.c:", "no single line number"},
        {"InvalidRead halo.c:0", "no single line number"},
        {"InvalidRead halo.c:abc", "no single line number"},
        {"InvalidRead halo.c:31-40", "no single line number"},
        {"InvalidRead halo.c:31:5", "no single line number"},
        {"InvalidRead halo.c:31 reviewed", "no single line number"},
        {"InvalidRead :31", "no single line number"},
        {"InvalidRead fun:main", "no single line number"},
        {"InvalidRead halo.c 31", "no colon"},
        {"InvalidRead halo.c grid.c", "more than one place"},
        {"InvalidRead exchange main", "more than one place"},
        {"InvalidRead exchange  halo.c:31", "more than one place"},
        {"InvalidRead halo.c,grid.c", "more than one place"},
        {"InvalidRead src/halo.c src/grid.c", "more than one place"},
        {"InvalidRead *.h *.c", "more than one place"},
        {"InvalidRead \"halo.c\"", "quotes"},
        {"InvalidRead “halo.c”", "quotes"},
        {"InvalidRead halo.c\u00a0", "no-break space"},
        {"InvalidRead exchange // reviewed", "a comment begins with #"},
        {"InvalidRead 31", "no file"},
        {"InvalidRead halo.c(31)", "no colon"},
        {"InvalidRead grid::swap(int, int)", "parameters"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat("# First.\r\n\r\n", cases[i][0], "\n", NULL);
        g_autoptr(GError) error = NULL;
        g_ptr_array_unref(read_rules(text, strlen(text), &error));
        assert_contains(error ? error->message : text, "rules:3: ");
        assert_contains(error->message, cases[i][1]);
    }
    g_autoptr(GError) error = NULL;
    g_ptr_array_unref(read_rules("#\0\n\0", 4, &error));
    assert_contains(error ? error->message : "", "UTF-16");
}

// Whatever a finding is called, the line that is written for it suppresses it.
static void test_round_trip(void)
{
    static const RkFrame places[] = {
        {.file = "/src/a.b c #1.c", .line = 3},
        {.file = "/src/12:30.c", .line = 3},
        {.file = "/src/solve.f90", .address = 0x12bf},
        {"(anonymous namespace)::f::{lambda()#1}::operator()"},
        {"non-virtual thunk to A::f"},
        {"name[abi:cxx11]"},
        {"A::operator()"},
        {"A::operator,"},
        {.file = "/src/'a',b.c", .line = 3},
        {.module = "libsolver.so.1"},
        {0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autoptr(GArray) findings =
            list_finding(i % 2 ? "InvalidRead" : "KindOfTomorrow", places[i]);
        g_autofree char *text = rk_suppressions_format(findings);
        g_assert_true(suppresses(text, findings));
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/understood", test_understood);
    g_test_add_func("/refused", test_refused);
    g_test_add_func("/round-trip", test_round_trip);
    return suite_run();
}
