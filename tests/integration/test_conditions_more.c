/* Conditions in the rank mean what they mean to gdb, however the program was built. */
#include "support/steer.h"

#include <string.h>

typedef struct {
    const char *build, *file;
    unsigned n_conditions; // The first so many of the file's; 0 for all.
    bool is_quick;
} Case;

// Returns the fields of each "when" in @file: its line, its value, ", slowly" and its condition.
static char **list_conditions(const char *file, unsigned count)
{
    g_autofree char *lines =
        shell_output("grep -n ' when [0-9]' \"$FIXTURES/conditions/%s\" | head -n %u | "
                     "sed -E 's/:.* when ([0-9])(, slowly)?: /\\n\\1\\n\\2\\n/'",
                     file, count ? count : G_MAXINT);
    return g_strsplit(g_strchomp(lines), "\n", -1);
}

static void test_names(gconstpointer data)
{
    const Case *self = data;
    shell_ok("%s -g \"$FIXTURES/conditions/%s\" -o names", self->build, self->file);
    g_auto(GStrv) fields = list_conditions(self->file, self->n_conditions);
    g_autoptr(Job) session = steer_start("-- ./names");
    for (char **each = fields; *each; each += 4) {
        assert_steer(session, "Tracepoint", "trace %s:%s tick if %s", self->file, each[0], each[3]);
    }
    g_autofree char *path = g_strconcat("conditions/", self->file, NULL);
    assert_steer(session, "Breakpoint", "break %s", place(path, "end") + strlen("conditions/"));
    g_autofree char *traces = steer(session, "continue"), *listing = steer(session, "info break");
    for (int number = 1; fields[(ptrdiff_t)4 * (number - 1)]; number++) {
        char **each = fields + (ptrdiff_t)4 * (number - 1);
        g_autofree char *hit = g_strdup_printf("Trace %d, hit 1: tick = %s\n", number, each[1]),
                        *again = g_strdup_printf("Trace %d, hit 2", number),
                        *way = g_strdup_printf("Tracepoint %d %s", number,
                                               *each[2] ? "traps" : "runs in the rank");
        assert_contains(traces, hit);
        g_assert_null(strstr(traces, again));
        assert_contains(listing, way);
    }
}

static void test_overloads(void)
{
    shell_ok("g++ -g \"$FIXTURES/conditions/names.cpp\" -o names");
    g_autoptr(Job) session = steer_start("-- ./names");
    assert_steer(session, "Breakpoint 1", "break scale if steps == 2");
    assert_steer(session, "(?s)`steps == 2` is out of scope.*Breakpoint 1, scale", "continue");
    assert_reply(session, "[0] 2", "print steps");
    assert_steer(session, "hit 1 time\n.*runs in the rank", "info break");
    assert_reply(session, "", "condition 1 factor == 0.5");
    assert_steer(session, "Breakpoint 1, scale", "continue");
    assert_reply(session, "[0] 0.5", "print factor");
}

// gdb takes a fault at the address of a breakpoint for a hit.
static void test_crash_at_site(gconstpointer flags)
{
    shell_ok("gcc -g -O2 -fcf-protection=none %s \"$FIXTURES/conditions/crash.c\" -o crash",
             (const char *)flags);
    g_autoptr(Job) session = steer_start("-- ./crash");
    assert_steer(session, "Tracepoint 1", "trace *fetch tick");
    assert_steer(session, "SIGSEGV", "continue");
    assert_steer(session, "hit 5 times\n.*runs in the rank", "info break");
}

int main(int argc, char **argv)
{
    static const Case cases[] = {
        {"g++", "names.cpp"},
        {"clang++", "names.cpp", 12},
        {"g++ -static", "names.cpp", 3},
        {"gfortran", "names.f90", .is_quick = true},
    };
    suite_init(&argc, &argv);
    for (const Case *each = cases; each < cases + G_N_ELEMENTS(cases); each++) {
        g_autofree char *path = g_strdelimit(g_strconcat("/names/", each->build, NULL), " ", '_');
        if (each->is_quick || g_test_slow()) {
            g_test_add_data_func(path, each, test_names);
        }
    }
    g_test_add_data_func("/crash-at-site/plain", "", test_crash_at_site);
    if (g_test_slow()) {
        g_test_add_data_func("/crash-at-site/lto", "-flto -fno-ipa-sra", test_crash_at_site);
        g_test_add_func("/overloads", test_overloads);
    }
    return suite_run();
}
