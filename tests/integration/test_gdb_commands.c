/* The table of gdb's commands, against what real gdbs say of themselves. */
#include "node/gdb/command_table.h"
#include "support/python.h"
#include "support/shell.h"

#include <string.h>

// Returns each command's name, with its aliases after commas.
static char **list_commands(const char *gdb)
{
    g_autofree char *text = shell_output(
        "%s -nx -batch -ex 'help all' | sed -n 's/ -- .*//p' | sed 's/, /,/g' | grep -v "
        "'^\\(function\\|maintenance\\|tui\\|layout\\)\\b' | sort -u",
        gdb);
    return g_strsplit(g_strchomp(text), "\n", -1);
}

// Tests whether gdb takes the first @length bytes of @name for that command and no other.
static bool is_abbreviation(char **commands, const char *name, size_t length)
{
    const char *space = strrchr(name, ' ');
    size_t n_fitting = 0;
    for (; *commands; commands++) {
        g_auto(GStrv) spellings = g_strsplit(*commands, ",", -1);
        bool fits = false;
        for (char **spelling = spellings; *spelling; spelling++) {
            fits |= strncmp(*spelling, name, length) == 0 && !strchr(*spelling + length, ' ');
        }
        n_fitting += fits;
    }
    return n_fitting == 1 && (!space || name + length > space + 1);
}

static void test_all_commands(gconstpointer gdb)
{
    g_auto(GStrv) commands = list_commands(gdb);
    g_assert_cmpuint(g_strv_length(commands), >, 1000);
    for (char **command = commands; *command; command++) {
        g_auto(GStrv) spellings = g_strsplit(*command, ",", -1);
        RkGdbCommand whole = rk_gdb_command_parse(spellings[0]);
        if (!*whole.name) {
            g_error("the table lacks `%s`", spellings[0]);
        }
        for (char **alias = spellings + 1; *alias; alias++) {
            // `show` and `skip delete` are also subcommands of others.
            if (rk_gdb_command_parse(*alias).kind != whole.kind &&
                !g_str_equal(*alias, "info set")) {
                g_error("`%s` is not taken as `%s` is", *alias, spellings[0]);
            }
        }
        // Only a command that the table names can be missed. One that another version of gdb makes
        // ambiguous is run as a script or left to Rankle's command, which are both safe.
        for (size_t length = strlen(whole.name);
             g_str_equal(whole.name, spellings[0]) && is_abbreviation(commands, whole.name, length);
             length--) {
            g_autofree char *line = g_strndup(whole.name, length);
            RkGdbCommand abbreviated = rk_gdb_command_parse(line);
            if (abbreviated.kind != whole.kind && *abbreviated.name &&
                abbreviated.kind != RK_GDB_RANKLES) {
                g_error("`%s` is not taken as `%s` is", line, whole.name);
            }
        }
    }
}

static void test_lines(void)
{
    static const struct {
        const char *line;
        RkGdbCommandKind kind;
        const char *arguments;
    } rows[] = {
        {"set $x=1", RK_GDB_EXPRESSION, "$x=1"},
        {"set p->next = 0", RK_GDB_EXPRESSION, "p->next = 0"},
        {"set total += 2", RK_GDB_EXPRESSION, "total += 2"},
        {"set cells [1] = 2", RK_GDB_EXPRESSION, "cells [1] = 2"},
        {"set {int}0x10 = 2", RK_GDB_EXPRESSION, "{int}0x10 = 2"},
        {"set first%id = 2", RK_GDB_EXPRESSION, "first%id = 2"},
        {"set count--", RK_GDB_EXPRESSION, "count--"},
        {"set var (n) = 1", RK_GDB_EXPRESSION, "var (n) = 1"},
        {"set variable n = 1", RK_GDB_EXPRESSION, "n = 1"},
        {"set p pre", RK_GDB_SETTING, "pre"},
        {"set listsize 5", RK_GDB_SETTING, "listsize 5"},
        {"set environment A=1", RK_GDB_LOOKUP, "A=1"},
        {"set directories .", RK_GDB_LOOKUP, "."},
        {"  x/2dw cells", RK_GDB_EXAMINE, "/2dw cells"},
        {"du bi me out a b", RK_GDB_WRITES_FILE, "out a b"},
        {"dump value v n", RK_GDB_WRITES_FILE, "v n"},
        {"append memory value.bin a b", RK_GDB_WRITES_FILE, "value.bin a b"},
        {"set grid .cell.heat = 1", RK_GDB_EXPRESSION, "grid .cell.heat = 1"},
        {"!ls", RK_GDB_RANKLES, "ls"},
        {"python", RK_GDB_REFUSED, ""},
        {"mine 1", RK_GDB_SCRIPT, "mine 1"},
        {"", RK_GDB_SCRIPT, ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        RkGdbCommand command = rk_gdb_command_parse(rows[i].line);
        g_assert_cmpstr(command.arguments, ==, rows[i].arguments);
        g_assert_cmpint(command.kind, ==, rows[i].kind);
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_data_func("/all-commands/gdb", "gdb", test_all_commands);
    if (g_test_slow()) {
        g_test_add_data_func("/all-commands/newest-gdb", TOOLS "/gdb/bin/gdb", test_all_commands);
    }
    g_test_add_func("/lines", test_lines);
    return suite_run();
}
