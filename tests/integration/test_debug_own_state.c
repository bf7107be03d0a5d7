/* Ranks that share a gdb behave as if each had its own, and a command touches only those asked. */
#include "support/hang_job.h"
#include "support/python.h"
#include "support/steer.h"

#define AT(mark) place("own_values.c", mark)
#define EACH_N "[0] 100\n[1] 101\n[2] 102"

// Returns a session with three ranks, in which breakpoint 1 has been used up.
static Job *launch_until_ready(const char *gdb)
{
    hang_job_build("openmpi", "own_values");
    Job *session = steer_start("--debugger %s -- mpirun.openmpi -n 3 ./own_values.openmpi", gdb);
    assert_steer(session, "Breakpoint 1", "tbreak %s", AT("ready"));
    assert_steer(session, "^\\[0-2\\] Breakpoint 1", "continue");
    return session;
}

static void check_variables(Job *session)
{
    assert_reply(session, "", "set $old = n");
    assert_reply(session, "", "set var n = 0");
    assert_reply(session, "", "set var n = $old");
    assert_reply(session, EACH_N, "print n");
    assert_reply(session, "[0] 0\n[1] 1\n[2] 2", "print $rank");
    assert_reply(session, "", "set $copy = point");
    assert_reply(session, "", "set $copy.id = $copy.id + 5");
    assert_reply(session, "", "set 1::$pair = {n, 2}");
    assert_reply(session, "[0] 5\n[1] 6\n[2] 7", "output $copy.id");
    assert_reply(session, "[0,2] void\n[1] {101, 2}", "output $pair");
    assert_reply(session, "[0] $old 100", "printf 0::\"$old %%d\", $old + 0");
    assert_reply(session, "[0-2] 1", "output $pc == $rip && $_thread == 1");
    assert_steer(session,
                 "\\A\\[2\\] \\$copy = {id = 7, heat = 2.5}(\n\\$rank = 2|\n\\$old = 102){2}\\z",
                 "show 2::conv");
}

static void check_history(Job *session)
{
    assert_reply(session, EACH_N, "print $1");
    assert_reply(session, "[1] 11", "print 1::cells[1]");
    assert_reply(session, "[0] 0x64\n[1] 0xb\n[2] 0x66", "print/x");
    assert_reply(session, "[0] 100\n[1] 11\n[2] 102", "output $$");
    assert_steer(session, "^!\\[0,2\\] There is no \\$5 .*\n\\[1\\] 11$", "output $5");
    assert_reply(session, "[2] 2.5", "print 2::point.heat");
    assert_reply(session, "[0-1] type = int\n[2] type = double", "whatis");
    assert_reply(session, "[0] $1 = 100\n$2 = 0\n$3 = 100\n$4 = 100", "show 0::values");
}

static void check_positions(Job *session)
{
    assert_steer(session, "^\\[1\\] .*<cells>:\t10\t11$", "x/2dw cells");
    assert_steer(session, "^\\[0\\] .*<cells\\+8>:\t0x02$", "x 0::/1xb");
    assert_steer(session, "^\\[0\\] .*<cells\\+9>:\t0x00\n.*<cells\\+8>:\t12\t13\n.*\t22\t23$",
                 "x");
    assert_reply(session, "[1] 26\n[2] 46", "output 1-2::*$_ + $__");
    assert_steer(session, "1 pattern found", "find /w cells, +32, 11");
    assert_reply(session, "[0,2] 0\n[1] 1", "output $numfound");

    assert_steer(session, "\\A(\\[\\d\\] Line 62 of .*\n?){3}\\z", "info line");
    assert_steer(session, "^\\[1\\] Line 63 of", "info 1::line");
    assert_steer(session, "^\\[0\\] Line 63 .*\n\\[1\\] Line 64 .*\n\\[2\\] Line 63 ", "info line");
    assert_steer(session, "^\\[0-1\\] 30\tstatic int twice", "list 0-1::30,31");
    assert_steer(session, "^\\[0-1\\] 32\t.*at: twice\n\\[2\\] 64\t.*at: loop$", "search at:");
    assert_steer(session, "^\\[0\\] +33  }", "list 0::");
    assert_steer(session, "^\\[1\\] 30\tstatic int twice.*\n\\[2\\] 36\tstatic void",
                 "rev 1-2::^static");
}

static void check_threads(Job *session)
{
    assert_steer(session, "Focus", "focus 1");
    assert_steer(session, "\\A\\[1\\] (Thread \\d:\n)+Thread 1:\\z",
                 "thread apply all set var n = 7");
    assert_reply(session, "[1] Thread 1:\n0", "taas output total * 0");
    assert_steer(session, "^\\[1\\] Thread 1:\n#0 +main .*\n\\$\\d+ = 1$",
                 "tfaas print total * 0 + $rank");
    assert_reply(session, "[1] 77", "t a 2 1 -q output n");
    assert_steer(session, "\\A\\[1\\] There is no thread \\d or later.\\z", "t a 50-99999999 p 1");
    assert_reply(session, "", "thread name mine");
    assert_steer(session, "^!.*`focus` chooses the ranks", "thread apply 1.1 set var n = 8");
    assert_steer(session, "^!.*`focus` chooses the ranks", "thread 1.1");
    assert_steer(session, "^!.*type it by itself", "thread apply all continue");
    assert_steer(session, "^!.*cannot be used on a whole job", "with print pretty -- inferior 1");
    assert_steer(session, "\\A.*Num.*\n\\* \\d .*\\z", "info inferiors");
    assert_steer(session, "Focus", "focus all");
    assert_reply(session, "[0] 100\n[1] 7\n[2] 102", "output n");
    assert_reply(session, "[0,2] No threads match 'mine'\n[1] Thread 1 has name 'mine'",
                 "thread find mine");
    assert_reply(session, "", "set var n = $old");
}

static void check_settings(Job *session)
{
    assert_reply(session, "", "set 0::p el 2");
    assert_reply(session, "", "set 1::output-radix 16");
    assert_steer(
        session,
        "\\A\\[0\\] {0, 1\\.{3}}  \\(3 elements.*\n\\[1\\] {0xa, 0xb, 0xc}\n\\[2\\] {20, 21, 22}$",
        "p cells[0..2]");
    assert_reply(session, "", "set print elements 1");
    assert_steer(session, "\\A\\[0\\] {0\\.{3}}.*\n\\[1\\] {0xa\\.{3}}.*\n\\[2\\] {20\\.{3}}",
                 "p cells[0..2]");
    assert_steer(session, "^!.*`focus all` first", "skip 0::twice");
    assert_steer(session, "^!.*cannot be used on a whole job", "set non-stop off");
    assert_steer(session, "decimal 16", "set output-radix 16");
}

static void check_running(Job *session)
{
    assert_reply(session, "", "set $wanted = {0, $rank + 1}");
    assert_steer(session, "Breakpoint 2", "break twice if value == $wanted[1]");
    assert_reply(session, "[2] 0x66", "display 2::n");
    assert_steer(session, "at: twice\n\\[2\\] 1: n = 0x66$", "continue");
    assert_reply(session, "[0] 1\n[1] 2\n[2] 3", "output/d value");
    assert_steer(session, "Value returned", "finish");
    assert_reply(session, "[0] 2\n[1] 4\n[2] 6", "output/d $");
    assert_reply(session, "", "gdb delete");
    assert_reply(session, "", "set $limit = 10 * $rank + 5");
    assert_steer(session, "Watchpoint 3", "watch total if total > $limit");
    assert_steer(session, "Watchpoint 3", "continue");
    assert_reply(session, "[0] 6\n[1] 20\n[2] 30", "output/d total");
    assert_reply(session, "", "delete");

    assert_steer(session, "^SIGUSR1 +Yes\tYes\tYes", "handle 0::SIGUSR1 stop");
    assert_steer(session, "^SIGUSR1 +No\tNo\tNo", "handle 1::SIGUSR1 nopass");
    assert_steer(session, "^SIGUSR1 +No\tNo\tYes", "info 2::signals SIGUSR1");
    assert_steer(session, "Breakpoint 4", "break %s", AT("signalled"));
    assert_steer(session, "^\\[0\\] SIGUSR1 .*\n.*\n\\[1-2\\] Breakpoint 4", "continue");
    assert_steer(session, "^\\[0\\] Breakpoint 4", "continue 0::");
    assert_reply(session, "[0,2] 1\n[1] 0", "output/d n_signals");
}

static void test_state(gconstpointer gdb)
{
    g_autoptr(Job) session = launch_until_ready(gdb);
    check_variables(session);
    check_history(session);
    check_positions(session);
    check_threads(session);
    check_settings(session);
    check_running(session);
    g_assert_cmpint(job_finish(session), ==, 2);
}

static void assert_numbers(const char *files, const char *expected)
{
    g_autofree char *numbers = shell_output("echo -n $(cat %s | od -An -td4)", files);
    g_assert_cmpstr(numbers, ==, expected);
}

static void check_files(Job *session)
{
    assert_reply(session, "[0-2] Saved my data.RANK", "dump binary value 'my data' n");
    assert_reply(session, "[0-2] Saved my data.RANK", "app mem \"my data\" &cells[1] &cells[2]");
    assert_numbers("'my data'.[012]", "100 1 101 11 102 21");
    assert_steer(session, "Restoring binary file my data.RANK", "restore 'my data' binary cells");
    assert_reply(session, "[0] {100, 1}\n[1] {101, 11}\n[2] {102, 21}", "output cells[0..1]");
    assert_reply(session, "", "dump 1::value alone n");
    assert_steer(session, "Restoring binary file alone", "restore 0,2::alone binary cells");
    assert_reply(session, "[0-2] 101", "output cells[0]");
    assert_reply(session, "", "eval \"dump value named-%%d n\", $rank");
    assert_reply(session, "[0-2] Saved unnamed.RANK",
                 "eval \"dump value unnamed cells[%%d]\", $rank");
    assert_numbers("alone named-[012] unnamed.[012]", "101 100 101 102 101 11 22");
    assert_steer(session, "^!\\[0-2\\] Cannot access memory", "dump memory bad 0 1");
    assert_steer(session, "^!\\[0-2\\] Cannot write no/where.RANK", "dump value no/where n");
    shell_ok("! ls bad*");
}

static void check_once(Job *session)
{
    shell_ok("printf 'all:\\n\\t@echo made >>ran\\n' >Makefile");
    assert_reply(session, "", "make -s");
    assert_reply(session, "", "!echo first >>ran");
    assert_reply(session, "", "gdb shell echo second >>ran");
    assert_reply(session, "", "| output n | cat >>ran");
    assert_reply(session, "", "set logging file ran");
    assert_reply(session, "", "set logging enabled on");
    assert_reply(session, "[0-2] 8", "output sizeof(long)");
    assert_reply(session, "", "set logging off");
    assert_reply(session, "[] made\nfirst\nsecond\n" EACH_N "\n[0-2] 8", "shell cat ran");
}

static void check_defined_commands(Job *session)
{
    assert_reply(session, EACH_N, "print n");
    assert_steer(session, "\\A\\[0-2\\] Left out.*: break abort\\z", "gdb source %s/own_values.gdb",
                 g_getenv("FIXTURES"));
    assert_reply(session, "", "set $threads = 0");
    assert_reply(session, "", "bump 0::5");
    assert_reply(session, "[0] 105\n[1] 101\n[2] 102", "output n");
    assert_reply(session, "[0] 1\n[1-2] 0", "output $threads > 1");
    assert_reply(session, "[0] 107\n[1] cell 2: 12\n108\n[2] cell 2: 22\ncell 3: 23\n109",
                 "walk a 7");
    assert_reply(session, "[0-2] Saved kept.RANK", "keep");
    assert_numbers("kept.[012]", "105 101 102");
    assert_steer(session, "^!\\[0-2\\] .*needs more arguments", "bump");
    assert_steer(session, "^!\\[0-2\\] .*nested too deeply", "forever");
}

static void check_python(Job *session)
{
    assert_reply(session, "[0] hello 100 2\n[1] hello 101 3\n[2] hello 102 4", "hello $1");
    assert_reply(session, "", "python old = int(gdb.history(1))");
    assert_reply(session, "", "python gdb.execute('set var n = %%d' %% (old + 100))");
    assert_steer(session, "^\\[1\\] ", "python 1::gdb.execute('thread apply all set var n = 5')");
    assert_reply(session, "", "python 2::gdb.set_convenience_variable('fresh', gdb.history(0))");
    assert_reply(session, "[0] 200\n[1] 5\n[2] 202", "output n");
    assert_reply(session, "[0-1] void\n[2] 102", "output $fresh");
    assert_reply(session, "[0-2] 1", "python print(len(gdb.inferiors()))");
    assert_steer(session, "^!\\[0\\] In a script, `kill inferiors`",
                 "python 0::gdb.execute('kill inferiors 1 2 3')");
    assert_steer(session, "^!\\[0-2\\] .*all ranks to one file",
                 "python gdb.execute('dump value one n')");
    assert_reply(session, "[0-2] Exited with status 0", "continue");
}

static void test_files_and_scripts(gconstpointer gdb)
{
    shell_ok("rm -f ran my*");
    g_autoptr(Job) session = launch_until_ready(gdb);
    check_files(session);
    check_once(session);
    check_defined_commands(session);
    check_python(session);
    g_assert_cmpint(job_finish(session), ==, 0);
}

static void test_cores(gconstpointer gdb)
{
    g_autoptr(Job) session = launch_until_ready(gdb);
    assert_steer(session, "Saved corefile image.RANK$", "gcore 0,2::image");
    assert_steer(session, "Saved corefile single$", "generate-core-file 1::single");
    g_autofree char *values = shell_output("\"$RANKLE\" debug --debugger %s --batch -ex 'set $x = "
                                           "n' -ex 'p $x' image.0 single image.2",
                                           (const char *)gdb);
    assert_contains(values, EACH_N);
    shell_ok("rm image.* single");
}

static void test_saved_breakpoints(gconstpointer gdb)
{
    static const char listing[] =
        "[0] 1  break twice if value > $rank, hit 0 times, ignores the next 2\n"
        "[1] 1  break twice if value > $rank, hit 0 times\n"
        "[0-2] 2  trace own_values.c:64 i + 1 if i > 4, hit 0 times\n"
        "[0,2] 3  tbreak own_values.c:67, hit 0 times\n"
        "[0-2] 4  break main (disabled), hit 0 times\n"
        "[2] 5  watch n_signals if n_signals > 0, hit 0 times\n"
        "[2] 6  dprintf own_values.c:66, \"%d if %d\\n\", $rank, total, hit 0 times\n"
        "[0-1] Breakpoint 1 runs in the rank.\n"
        "[0-2] Tracepoint 2 runs in the rank.\n"
        "[2] Tracepoint 6 traps at each pass, since only gdb can format for dprintf; `trace` is "
        "faster.";
    g_autoptr(Job) first = launch_until_ready(gdb);
    assert_steer(first, "^!.*no breakpoint to save", "save breakpoints saved");
    assert_steer(first, "Breakpoint 2", "break 0-1::twice if value > $rank");
    assert_steer(first, "ignore the next 2", "ignore 0::2 2");
    assert_steer(first, "Tracepoint 3", "trace %s i + 1, if i > 4", AT("loop"));
    assert_steer(first, "Breakpoint 4", "tbreak %s", AT("signalled"));
    assert_reply(first, "", "delete 1::4");
    assert_steer(first, "Breakpoint 5", "break main");
    assert_steer(first, "^!.*for all ranks of breakpoint 5", "condition 1::5 1");
    assert_reply(first, "", "disable 5");
    assert_steer(first, "Watchpoint 6", "watch 2::n_signals if n_signals > 0");
    assert_steer(first, "Tracepoint 7", "dprintf 2::66,\"%%d if %%d\\n\", $rank, total");
    assert_steer(first, "\\A\\[1\\] Breakpoint 8 .*\\n\\[1\\] Breakpoint 9 .*\\z",
                 "rbreak 1::own_values.c:^[it][da]l");
    assert_reply(first, "", "delete 8");
    assert_reply(first, "[] Deleted breakpoint 9.", "clear own_values.c:talk");
    assert_reply(first, "[] Saved 6 breakpoints to saved.", "save breakpoints saved");
    g_assert_cmpint(job_finish(first), ==, 2);

    g_autoptr(Job) second =
        steer_start("--debugger %s -ex 'focus 1' -x saved -ex 'focus all' -- mpirun.openmpi -n 3 "
                    "./own_values.openmpi",
                    (const char *)gdb);
    job_await_output(second, "\"focus all\"", 1);
    assert_reply(second, listing, "info break");
    assert_steer(second,
                 "^\\[2\\] Trace 2, hit 1: i \\+ 1 = 6\n\\[2\\] Trace 6, hit 1: 2 if 30\n\\[0-1\\] "
                 "Breakpoint 1(.|\n)*\\[2\\] "
                 "Watchpoint 5",
                 "continue");
    assert_reply(second, "[0] 3\n[1] 2", "print 0-1::value");

    // A line that fails leaves the breakpoint before it alone.
    assert_steer(second, "^!.*no rank 7", "break $a{7}::main");
    assert_steer(second, "^!.*no breakpoint \\$bpnum", "disable $bpnum");
}

static void test_addresses(gconstpointer gdb)
{
    g_autoptr(Job) session = launch_until_ready(gdb);
    assert_reply(session, "", "set $where = &twice");
    assert_steer(session, "^\\[0-2\\] Breakpoint 2", "break *$where if $rank > 0");
    assert_steer(session, "Breakpoint 3", "break 0::*twice");
    assert_steer(session, "^\\[0\\] Breakpoint 3, twice.*\n.*\n\\[1-2\\] Breakpoint 2, twice",
                 "continue");
    assert_steer(session, "^\\[1\\] main at", "return 1::50");
    assert_reply(session, "[0,2] 1\n[1] 0", "output $pc == $where");
}

// The ranks wait in a loop until the file "go" is there.
static void test_running_ranks(gconstpointer gdb)
{
    hang_job_build("openmpi", "own_values");
    shell_ok("rm -f go");
    g_autoptr(Job) session = steer_start(
        "--debugger %s -- mpirun.openmpi -n 2 ./own_values.openmpi talk", (const char *)gdb);
    assert_steer(session, "Breakpoint 1", "tbreak talk");
    assert_steer(session, "^\\[0-1\\] Breakpoint 1", "continue");
    assert_reply(session, "", "set timeout 1s");
    assert_steer(session, "still runs", "continue");
    assert_reply(session, "", "set $mine = $rank + 40");
    assert_reply(session, "![0-1] Running; `halt` stops it.", "thread apply all bt");
    assert_steer(session, "Tracepoint 2", "trace %s $mine, $sp != 0", AT("flush"));
    assert_reply(session, "", "set timeout 1m");
    assert_steer(session, "Halted", "halt");
    assert_steer(session, "Catchpoint 3", "tcatch 1::syscall");
    assert_steer(session, "^\\[1\\] Catchpoint 3", "continue 1::");
    shell_ok("touch go");
    assert_steer(session,
                 "^\\[0\\] Trace 2, hit 1: \\$mine = 40, \\$sp != 0 = 1\n\\[1\\] .* = "
                 "41,.*\n\\[0-1\\] Exited",
                 "continue");
}

static void test_fortran(gconstpointer gdb)
{
    shell_ok("mpif90.openmpi -g -O0 \"$FIXTURES/steered.f90\" -o fortran");
    g_autoptr(Job) session =
        steer_start("--debugger %s -- mpirun.openmpi -n 2 ./fortran", (const char *)gdb);
    assert_steer(session, "Breakpoint 1", "break %s if $rank < 2", place("steered.f90", "print"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 1", "continue");
    assert_reply(session, "", "set $kept = field");
    assert_reply(session, "", "set $record = first");
    assert_reply(session, "[0-1] 1", "python print(1)");
    assert_reply(session, "[1] $bad: $a{1}", "defset $bad where isnan($kept(5))");
    assert_reply(session, "[0] 7\n[1] 8", "print $record%%id + $rank");
}

static void test_python_ranks(void)
{
    shell_ok("printf 'for i in range(5):\\n    j = i\\n' >count.py");
    g_autoptr(Job) session = steer_start("-- mpirun.openmpi -n 2 /usr/bin/python3 count.py");
    assert_steer(session, "Breakpoint 1", "break count.py:2 if i == $rank + 2");
    assert_steer(session, "^\\[0-1\\] Breakpoint 1", "continue");
    assert_reply(session, "[0] 20\n[1] 31", "print 10 * i + $rank");
    assert_reply(session, "[0] 20\n[1] 31", "print $1");
}

int main(int argc, char **argv)
{
    static const char *const gdbs[][2] = {{"gdb", "gdb"}, {"newest-gdb", TOOLS "/gdb/bin/gdb"}};
    static const struct {
        const char *name;
        GTestDataFunc run;
        bool is_quick;
    } tests[] = {{"state", test_state, true},
                 {"files-and-scripts", test_files_and_scripts, true},
                 {"saved-breakpoints", test_saved_breakpoints, true},
                 {"addresses", test_addresses},
                 {"cores", test_cores},
                 {"running-ranks", test_running_ranks},
                 {"fortran", test_fortran}};
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(gdbs); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(tests); j++) {
            g_autofree char *path = g_strdup_printf("/%s/%s", tests[j].name, gdbs[i][0]);
            if (g_test_slow() || (i == 0 && tests[j].is_quick)) {
                g_test_add_data_func(path, gdbs[i][1], tests[j].run);
            }
        }
    }
    if (g_test_slow()) {
        g_test_add_func("/python-ranks", test_python_ranks);
    }
    return suite_run();
}
