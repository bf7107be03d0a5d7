/* An installation that has a gdb of its own uses it only where the gdb in PATH will not do. */
#include "support/shell.h"

#define INSTALLED "'in stall'/bin/rankle"
#define OWN "in stall/lib/rankle"

// Its own gdb is the machine's, which leaves a mark when it is started.
static void install(void)
{
    shell_ok("[[ -e site ]] && exit; mkdir -p site 'in stall/bin' '" OWN "'/{gdb/bin,printers} && "
             "cp \"$RANKLE\" " INSTALLED " && cp \"$BUILD\"/librankle-preload.so '" OWN "' && "
             "printf '#!/bin/sh\\n: >%%s/used\\nexec %%s \"$@\"\\n' \"$PWD\" \"$(type -P gdb)\" "
             ">'" OWN "/gdb/bin/gdb' && chmod +x '" OWN "/gdb/bin/gdb' && "
             "cp \"$TESTS\"/../src/node/gdb/fallback_printers.py '" OWN "/printers' && "
             "cp -r /usr/share/gcc/python/libstdcxx/v6 '" OWN "/printers/libstdcxx'");
}

static void set_site_gdb(const char *script)
{
    shell_ok("rm -f site/gdb");
    if (script) {
        shell_ok("printf '#!/bin/sh\\n%%s\\n' '%s' >site/gdb && chmod +x site/gdb", script);
    }
}

static void test_doctor(void)
{
    static const struct {
        const char *site_gdb, *used, *reason, *finding_without_own;
    } cases[] = {
        {"echo 14 Python works", "/site/gdb$", "^$", ""},
        {"echo 13 Python works", "/rankle/gdb/bin/gdb$", "is gdb 13, and some features need", ""},
        {"echo 16", "/rankle/gdb/bin/gdb$", "/site/gdb has no working Python", "old-tool"},
        {"echo void", "/rankle/gdb/bin/gdb$", "/site/gdb is older than gdb 10", "old-tool"},
        {"exit 127", "/rankle/gdb/bin/gdb$", "does not start", "old-tool"},
        {NULL, "/rankle/gdb/bin/gdb$", "since gdb is not in PATH", "missing-tool"},
    };
    install();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        set_site_gdb(cases[i].site_gdb);
        shell_ok("PATH=$PWD/site; " INSTALLED " doctor --format json >with.json; "
                 "\"$RANKLE\" doctor --format json >without.json; (($? < 2))");
        g_autofree char *used = jq("with.json",
                                   "first(.facts[] | select(.name == \"debugger\")).value"),
                        *reason = jq("with.json", ".facts[] | select(.name == \"own gdb\").value");
        assert_matches(used, cases[i].used);
        assert_matches(reason, cases[i].reason);
        const char *findings = ".findings[] | select(.message | test(\"(^|/)gdb \")).kind";
        assert_jq("with.json", findings, "");
        assert_jq("without.json", findings, cases[i].finding_without_own);
    }
}

// gdb finds no pretty-printers for this copy of libstdc++, as for one of a compiler's module.
static char *debug(const char *environment, const char *options)
{
    install();
    return shell_output(
        "rm -f used; [[ -e containers ]] || { cp \"$(g++ -print-file-name=libstdc++.so.6)\" . && "
        "g++ -g \"$FIXTURES/std_containers.cpp\" -Wl,-rpath,\"$PWD\" -o containers; } && "
        "PATH=$PWD/site:$PATH %s " INSTALLED " debug --batch %s -ex 'break add' -ex continue "
        "-ex up -ex 'print names' -- ./containers",
        environment, options);
}

static void test_own_gdb_ignores_users_python(void)
{
    install();
    set_site_gdb("echo void");
    g_autofree char *output = debug("PYTHONHOME=/nowhere", "");
    assert_contains(output, "[7] = \"seven\"");
    g_assert_true(g_file_test("used", G_FILE_TEST_EXISTS));
}

static void test_named_gdb_comes_first(void)
{
    install();
    set_site_gdb(NULL);
    g_autofree char *output = debug("", "--debugger gdb");
    assert_contains(output, "[7] = \"seven\"");
    g_assert_false(g_file_test("used", G_FILE_TEST_EXISTS));
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/doctor", test_doctor);
    g_test_add_func("/own-gdb-ignores-users-python", test_own_gdb_ignores_users_python);
    if (g_test_slow()) {
        g_test_add_func("/named-gdb-comes-first", test_named_gdb_comes_first);
    }
    return suite_run();
}
