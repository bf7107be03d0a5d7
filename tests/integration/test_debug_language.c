/* gdb's command language at the prompt: blocks, defined commands and breakpoints' commands run for
 * each rank, and a session is saved whole. */
#include "support/hang_job.h"
#include "support/steer.h"
#include "support/tmux.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#define AT(mark) place("rounds.c", mark)
#define BUILD_ALONE "gcc -g -DALONE \"$FIXTURES/rounds.c\" -o alone"

// Types the lines of @text. All but the last must have no answer; returns that of the last.
static char *type(Job *session, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    char **line = lines;
    for (; line[1]; line++) {
        assert_reply(session, "", "%s", *line);
    }
    return steer(session, "%s", *line);
}

#define assert_typed(session, regex, text)                                                         \
    do {                                                                                           \
        g_autofree char *typed_reply = type((session), (text));                                    \
        assert_matches(typed_reply, "\\A" regex "\\z");                                            \
    } while (0)

static Job *launch_until_ready(void)
{
    hang_job_build("openmpi", "rounds");
    Job *session = steer_start("-- mpirun.openmpi -n 2 ./rounds.openmpi");
    assert_steer(session, "Breakpoint 1", "tbreak %s", AT("ready"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 1", "continue");
    assert_reply(session, "", "delete");
    return session;
}

static void test_as_gdb(void)
{
    shell_ok(BUILD_ALONE " && sed 's/$/\\r/' \"$FIXTURES/rounds.gdb\" >crlf.gdb");
    g_autofree char *expected = shell_output("gdb -nx -batch -ex start -x \"$FIXTURES/rounds.gdb\" "
                                             "./alone 2>&1 | grep '^='");
    g_autofree char *output = shell_output(
        "\"$RANKLE\" debug --batch -x crlf.gdb -- ./alone | sed -n 's/^\\[0\\] =/=/p'");
    assert_contains(expected, "= watched 6");
    g_assert_cmpstr(output, ==, expected);
}

static void check_branches(Job *session)
{
    assert_typed(session, "\\[1\\] odd\n\\[0\\] even\n\\[0-1\\] both",
                 "if 1\nif rank\necho odd\nelse\necho even\nend\necho both\nend");
    assert_typed(session, "\\[0-1\\] 0\n\\[0-1\\] 1\n\\[1\\] 2",
                 "set $i = 0\nwhile $i < 2 + $rank\noutput $i++\nend");
    assert_typed(session, "!\\[0\\] Division by zero\n\\[1\\] 1\n\\[1\\] after",
                 "if 1\noutput 1 / rank\necho after\nend");
    assert_typed(session, "!\\[0-1\\] No symbol .*", "while nothing\necho never\nend");
    assert_typed(session, "!\\[\\] an `else` belongs .*", "while 1\nelse\nend");
    assert_typed(session, "!\\[\\] .*begin one with `if`.*", "end");
    assert_typed(session, "!\\[\\] `if` begins a block.*", "eval \"if 1\"");
}

static void check_definitions(Job *session)
{
    assert_typed(session, "\\[0\\] 2\n\\[1\\] 3",
                 "define plus\noutput rank + $arg0\nend\ndocument plus\nAdds to the rank.\nif "
                 "asked\nend\nplus 2");
    assert_reply(session, "[1] 6", "plus 1::5");
    assert_reply(session, "[0] 0\n[1] 2", "eval \"plus %%d\", rank");
    assert_steer(session, "^!.*needs more arguments", "plus");
    assert_reply(session, "[] Adds to the rank.\nif asked", "help plus");
    assert_steer(session, "^  plus +Adds to the rank\\.$", "help");
    assert_reply(session, "[] plus", "complete plu");
    assert_steer(session, "^  output rank \\+ \\$arg0$", "show user plus");
    assert_typed(session, "!.*`next` is a command already.*", "define next\nend");
    assert_typed(session, "!.*nested too deeply.*", "define again\nagain\nend\nagain");
    assert_typed(session, "\\[\\d?\\] Focus.*\n\\[1\\] 1\n\\[.*\\] Focus.*\n\\[0-1\\] 0",
                 "define one\nfocus 1\noutput rank\nfocus all\noutput total\nend\none");
}

static void check_completion(Job *session)
{
    assert_steer(session, "\\A(?![^@]*@).*break MPI_Barrier$", "complete break MPI_Barrier");
    assert_steer(session, "\\A(?![^@]*@).*print printf$", "complete print printf");
    assert_reply(session, "", "complete break frame_dum");
    assert_reply(session, "", "complete print _star");
    assert_reply(session, "[] print $i", "complete print $i");
}

// Rank 0 cannot finish its branch before rank 1 has begun the other.
static void check_steps(Job *session)
{
    g_autofree char *reply =
        type(session, "if rank == 0\nnext\necho first\nelse\nnext\necho second\nend");
    assert_matches(reply, "^\\[0\\] first$");
    assert_matches(reply, "^\\[1\\] second$");
    g_assert_null(strchr(reply, '!'));
}

static void check_hits(Job *session)
{
    assert_typed(session, "!.*no breakpoint.*", "commands 9\nkill\nend");
    assert_steer(session, "Breakpoint 2", "break 1::work");
    assert_typed(session, "(.|\n)*\n   silent\n   if round < 3\n     output(.|\n)*",
                 "commands\nsilent\nif round < 3\noutput round\ncontinue\nend\noutput "
                 "nothing\nend\ninfo break");
    assert_steer(session,
                 "\\A\\[1\\] 0\n\\[1\\] 1\n\\[1\\] 2\n!\\[1\\] No symbol.*\n\\[1\\] Breakpoint 2, "
                 "work.*\n.*\n\\[0\\] Waiting in MPI_Barrier",
                 "continue");
}

// The values are compiled into the condition, which must follow them.
static void check_compiled_variables(Job *session)
{
    assert_steer(session, "^\\[0\\] Halted", "halt");
    assert_typed(session, "\\[0-1\\] 2", "set $made = $bpnum\noutput $made");
    assert_steer(session, "^!.*no breakpoint \\$unset", "delete $unset");
    assert_typed(session, "", "delete $made\nset $Limit = 1000 * $rank + 500000");
    assert_reply(session, "[0-1] 2.5", "print 2.5");
    assert_steer(session, "Breakpoint 3", "break %s if i == $Limit || i == $ * 400000", AT("spin"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 3", "continue");
    assert_reply(session, "[0] 500000\n[1] 501000", "output i");
    assert_steer(session, "^\\[0-1\\] Breakpoint 3 runs in the rank", "info break");
    assert_reply(session, "", "set $Limit = 600000");
    assert_steer(session, "^\\[0-1\\] Breakpoint 3", "continue");
    assert_reply(session, "[0-1] 600000", "output i");
    assert_reply(session, "[0-1] 2", "print 2");
    assert_steer(session, "^\\[0-1\\] Breakpoint 3", "continue");
    assert_reply(session, "[0-1] 800000", "output i");
}

static void check_log(Job *session)
{
    assert_typed(
        session, "\\[0-1\\] 7",
        "delete\nset logging file seen\nset trace-commands on\nset logging on\nif 1\noutput "
        "7\nend");
    assert_steer(session, "Exited", "continue");
    assert_reply(session, "", "set logging off");
    g_autofree char *log = shell_output("cat seen");
    assert_matches(log, "\\A\\+if 1\n\\+output 7\n\\[0-1\\] 7\n\\+continue\n(<a> total \\d+\n){2}"
                        "\\[0-1\\] Exited with status 0\n");
}

static void test_ranks(void)
{
    g_autoptr(Job) session = launch_until_ready();
    check_branches(session);
    check_definitions(session);
    check_completion(session);
    check_steps(session);
    check_hits(session);
    check_compiled_variables(session);
    check_log(session);
    g_assert_cmpint(job_finish(session), ==, 2);
}

static void test_interrupts(void)
{
    shell_ok(BUILD_ALONE);
    g_autoptr(Job) session = steer_start("-- ./alone forever");
    assert_typed(session, "", "set $n = 0\nwhile 1\nset $n++\nif $n == 3\necho looping\nend");
    dprintf(session->input, "end\n");
    job_await_output(session, "\"text\": \"looping", 1);
    kill(session->pid, SIGINT);
    job_await_output(session, "Interrupted.", 1);
    assert_steer(session, "Breakpoint 1", "break %s", AT("spin"));
    assert_typed(session, "", "commands\nsilent\nif i == 3\necho spinning\nend\ncontinue\nend");
    dprintf(session->input, "continue\n");
    job_await_output(session, "\"text\": \"spinning", 1);
    kill(session->pid, SIGINT);
    job_await_output(session, "{\"command\": \"continue\"", 2);
    g_autofree char *output = job_output(session);
    assert_matches(output, "\"state\": \"stopped\".*\n(.*\n)?\\z");
    assert_reply(session, "[0] 1", "output i >= 3");
    g_assert_cmpint(job_finish(session), ==, 0);
}

static void test_saved_session(void)
{
    g_autoptr(Job) first = launch_until_ready();
    assert_typed(
        first, "",
        "define twice\noutput $arg0 * $half\nend\ndocument twice\nSays é.\nend\nset $half = "
        "2.0\nset $last = $rank + 1");
    static const char *const lines[] = {
        "defset $odd 1",         "defset $no where 0", "display 0::/x total",
        "watch 1::spins",        "disable 2",          "tcatch syscall exit_group",
        "trace meet total, + 1", "ignore 0::4 9",      "break work if round == $last"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        assert_steer(first, "\\A(?!!)", "%s", lines[i]);
    }
    assert_typed(first, ".*Focus.*", "commands\nif rank\ntwice round\nend\nend\nfocus $odd");
    shell_ok("echo mine >notes");
    assert_steer(first, "^!.*notes exists", "save session notes");
    assert_steer(first, "Saved the session", "save session 'my session'");
    assert_steer(first, "^!.*exists", "save breakpoints 'my session'");
    job_finish(first);

    g_autoptr(Job) second = steer_start(
        "-x 'my session' -ex 'save session again' -- mpirun.openmpi -n 2 ./rounds.openmpi");
    job_await_output(second, "Saved the session", 1);
    shell_ok("grep -q mine notes && diff 'my session' again");
    g_autofree char *loading = job_output(second);
    g_assert_null(strstr(loading, "\"error\""));
    assert_reply(second, "[1] 0.5", "output 1 / $half");
    assert_reply(second, "[] Says é.", "help twice");
    assert_steer(second, "^\\[0\\] 1: /x total = 0x0$", "continue -a");
    assert_steer(second, "^\\[1\\] Breakpoint 4, work.*\n.*\n\\[1\\] 4$", "continue -a");
}

static void test_several_breakpoints(void)
{
    shell_ok(BUILD_ALONE);
    g_autoptr(Job) session = steer_start("-- ./alone");
    assert_steer(session, "Breakpoint 2", "rbreak rounds.c:^\\(meet\\|work\\)$");
    assert_typed(session, "\\[0\\] 1\n(\\[0\\] 2\n\\[0\\] 1\n){4}\\[0\\] Exited.*",
                 "commands\nsilent\noutput $_hit_bpnum\ncontinue\nend\ncontinue");
    assert_steer(session, "Breakpoint 3", "tbreak %s", AT("end"));
    assert_steer(session, "^\\[0\\] Breakpoint 3", "run");
    assert_steer(session, "Exited", "continue");
    assert_reply(session, "[] Saved 2 breakpoints to left.", "save breakpoints left");
}

static void check_rows(Job *session)
{
    assert_typed(
        session, "\\[0\\] 0  , end\n\\[1\\] 0  , 1  , end",
        "set $i = 0\nif 1\nwhile $i <= $rank\nprintf \"%-3d, \", $i++\nend\necho end\\n\nend");
    assert_typed(session, "\\[0\\] rank=0\n\\[1\\] rank=1\n\\[0-1\\] 5\n\\[0-1\\] last",
                 "if 1\nprintf \"rank=\"\noutput rank\nprint 5\nprintf \"last\"\nend");
}

static void check_ended_ranks(Job *session)
{
    assert_reply(session, "[0] 1\n[1] 4", "output $n");
    assert_reply(session, "[0] 0.5\n[1] 2", "printf \"%%g\", (double)$n * 2 / 4");
    assert_typed(session, "\\[0-1\\] fine", "if $_exitcode == 0\necho fine\nend");
    assert_reply(session, "![0-1] Has ended.", "output total");
    assert_reply(session, "![0-1] Has ended.", "output $n * *$address");
    assert_steer(session,
                 "^\\[0\\] 2  break work \\(disabled\\), hit 1 time$(.|\n)*^\\[1\\] 2  break work, "
                 "hit 4 times$",
                 "info break 2");
    assert_steer(session, "^\\[0-1\\] \\$address is not kept", "save session late");
    g_autofree char *saved = shell_output("cat late");
    assert_contains(saved, "\nset $a{1}::$n = 4\n");
    assert_contains(saved, "\ndisable $a{0}::$bpnum\n");
    assert_contains(saved, "\nalias o = output/x\n");
    assert_contains(saved, "\nset $all::print repeats 3\n");
    assert_matches(saved, "^ignore \\$a::\\$bpnum 9\\d$");
}

static void test_history_across_runs(void)
{
    shell_ok("cc -g \"$FIXTURES/slow_to_stop.c\" -D_GNU_SOURCE -pthread -o app");
    g_autoptr(Job) session = steer_start("-- ./app");
    assert_reply(session, "[0] 0.100000001", "print (float)0.1");
    assert_steer(session, "0x", "print &n_seen");
    assert_reply(session, "[0] \"é\"", "print \"é\"");
    assert_reply(session, "[0] 18446744073709551615", "print (size_t)-1");
    g_free(steer(session, "set output-radix 8"));
    assert_steer(session, "At the start", "start");
    assert_reply(session, "[0] 07", "print 7");
    assert_reply(session, "[0] 01", "output $1 == (float)0.1 && $4 > 0 && $4 + 1 == 0 && $5 == 7");
    assert_steer(session, "Killed", "kill");
    assert_steer(session, "At the start", "start");
    assert_reply(session, "[0] \"é\"", "output $3");
    assert_steer(session, "^!.*\\$2 was .* from an earlier run", "print $2");
    assert_reply(session, "[0] 07", "output $");
}

// As in gdb, the end of a run and the start of the next lose nothing that the user has set.
static void test_two_runs(void)
{
    g_autoptr(Job) session = launch_until_ready();
    check_rows(session);
    assert_typed(session, "\\[0-1\\] 0x1f", "alias o = output/x\nalias go = continue\no 31");
    assert_typed(session, ".*Breakpoint 2.*",
                 "set $n = 0\nset $wide = (long)1\nset $name = \"é\"\nset $address = &total\nset "
                 "print repeats 3\nbreak work");
    assert_typed(
        session, ".*Breakpoint 3.*",
        "commands\nsilent\nset $n++\nif rank == 0\ndisable 2\nend\ncontinue\nend\nbreak meet");
    assert_typed(session, "!.*`condition` is for all ranks.*", "if rank\ncondition 3 0\nend");
    assert_steer(session, "Will ignore", "ignore 3 100");
    assert_steer(session, "^\\[0-1\\] Exited", "go");
    check_ended_ranks(session);

    assert_typed(session, ".*Will ignore.*",
                 "set args one\nset args one two\nset environment LATE=1\nignore 3 2");
    assert_steer(session, "At the start", "start");
    assert_reply(session, "[0-1] 3", "output argc");
    assert_reply(session, "[0] 9\n[1] 12", "output $n + sizeof($wide)");
    assert_steer(session, "^\\[0-1\\] .* is 3\\.$", "show print repeats");
    assert_reply(session, "[0-1] \"é\"", "output $name");
    assert_steer(session, "^\\[0-1\\] 3  break meet, hit 0 times, ignores the next 2$",
                 "info break 3");
    assert_typed(session, "",
                 "if $rank == 0\nenable 2\nelse\ndelete 2\nend\ncommands 2\nend\ndelete 3");
    assert_steer(session, "Saved the session", "save session late");
    assert_steer(session, "Saved the session", "save session fresh");
    shell_ok("cmp late fresh");
    assert_steer(session, "\\A\\[0\\] Breakpoint 2, work.*\n.*\n\\[1\\] Waiting", "continue");
    assert_steer(session, "Killed", "kill");
    assert_reply(session, "[0] 1\n[1] 4", "output $n");
    g_assert_cmpint(job_finish(session), ==, 2);
}

static void test_threads(void)
{
    hang_job_build("openmpi", "own_values");
    g_autoptr(Job) first = steer_start("-- mpirun.openmpi -n 2 ./own_values.openmpi");
    assert_steer(first, "Breakpoint 1", "tbreak %s", place("own_values.c", "ready"));
    assert_steer(first, "^\\[0-1\\] Breakpoint 1", "continue");
    assert_typed(first, "\\[0-1:2\\] 2\n\\[0-1\\] 1",
                 "define who\noutput $_thread\nend\nif 1\nwho $a{*:2}::\nwho\nend");
    assert_typed(first, "\\[1\\] 1\n\\[0\\] back", "if 0::1\nwho 1::\necho back\nend");
    assert_steer(first, "Breakpoint 3", "break $a{0:1},$a{1:2}::twice if value == 1");
    assert_typed(first, ".*", "commands\nwho\nend\ndefset $some $a{0:1},$a{1:\"^own\"}");
    assert_steer(first, "101", "display $a{1:1}::n");
    assert_steer(first, "Focus", "focus $a{*:1}");
    assert_steer(first, "Saved", "save session threaded");
    job_finish(first);

    g_autoptr(Job) second = steer_start(
        "-x threaded -ex 'save session twin' -- mpirun.openmpi -n 2 ./own_values.openmpi");
    job_await_output(second, "Saved the session", 1);
    g_autofree char *saved = shell_output("diff threaded twin && cat twin");
    assert_matches(saved,
                   "^break \\$a\\{0\\}::twice thread 1 if value == 1\ncommands.*\n  who\nend\n"
                   "break \\$a\\{1\\}::twice thread 2 if value == 1\ncommands");
    assert_matches(saved, "^defset \\$some .*\"\\^own\"");
    assert_matches(saved, "^display \\$a\\{1:1\\}::-defer n\nfocus \\$a\\{0.*1:1\\}$");
}

static void test_python_core(void)
{
    shell_ok("printf '%%s\\n' 'import os' 'cells = [3, 4]' 'os.abort()' >dies.py");
    g_autoptr(Job) session = steer_start("-- /usr/bin/python3 dies.py");
    assert_steer(session, "SIGABRT", "continue");
    assert_steer(session, "Saved", "gcore python-image");
    g_autoptr(Job) core = steer_start("python-image");
    assert_reply(core, "[0] [3, 4]", "print cells");
    assert_typed(core, "\\[0\\] 3\n\\[0\\] 4",
                 "set $i = $rank\nwhile $i < len(cells)\nprint $1[$i]\nset $i += 1\nend");
    assert_reply(core, "[0] 0.75", "output $$ / $");
}

static void test_unended_block(void)
{
    shell_ok(BUILD_ALONE);
    g_autofree char *output = shell_output(
        "\"$RANKLE\" debug --batch -ex $'if 1\\necho joined\\nend' -ex 'while 1' -ex 'shell touch "
        "ran' -- ./alone; echo status $?; ls ran 2>&1 || true");
    assert_matches(output,
                   "^\\[0\\] joined\nrankle: `while 1` has no `end`.*\nstatus 2\n.*No such");
}

static void test_python(void)
{
    shell_ok("printf '%%s\\n' 'class Box: pass' 'def half(n):' '    return n / 2' 'for i in "
             "range(6):' '    items = [i]; box = Box(); box.n = i' '    half(i)' >count.py");
    g_autoptr(Job) session = steer_start("-- mpirun.openmpi -n 2 /usr/bin/python3 count.py");
    assert_reply(session, "", "set $limit = $rank + 1");
    assert_steer(session, "Breakpoint 1", "break count.py:6 if i == $limit");
    assert_steer(session, "^\\[0-1\\] Breakpoint 1", "continue");
    assert_reply(session, "[0] [1]\n[1] [2]", "print items");
    assert_steer(session, "Box", "print box");
    assert_steer(session, "NameError", "print nothing");
    assert_reply(session, "[0] 2.0\n[1] 4.0", "print float($$[0] + $.n)");
    assert_reply(session, "[0] 0.5\n[1] 2.0", "output $3 / 4 * i");
    assert_typed(
        session, "\\[0-1\\] 0 of .*\n\\[1\\] 1 of \\[2\\]",
        "set $k = 0\nwhile $k < i and items\nprintf \"%ld of %s\\n\", $k, $k and items\nset "
        "$k++\nend");
    assert_typed(session, "\\[0-1\\] empty", "if []\necho full\nelse\necho empty\nend");
    assert_typed(session, "", "set $mine = box\nset $limit += i + 1");
    assert_steer(session, "Tracepoint 2", "dprintf count.py:3,\"n=%%d\\n\", n if n == 2");
    assert_steer(session, "^\\[0-1\\] Trace 2, hit 1: n=2\n\\[0-1\\] Breakpoint 1", "continue");
    assert_reply(session, "[0] (3, 1, [1])\n[1] (5, 2, [2])", "output i, $mine.n, $1");
    assert_typed(session, "(.|\n)*LookupError: .* gone.*", "set $mine = 0\noutput $2");
    assert_steer(session, "half", "step");
    assert_steer(session, "Value returned", "finish");
    assert_reply(session, "[0] 1.5\n[1] 2.5", "output $");
    g_assert_cmpint(job_finish(session), ==, 0);
}

static void test_fortran_and_cores(void)
{
    shell_ok(
        "printf '%%s\\n' 'subroutine relax(k)' 'k = k + 0' 'end' 'program p' 'logical :: odd = "
        ".true.' 'do i = 1, 9000' 'j = i' 'call relax(j)' 'end do' 'print *, odd' 'end' >f.f90 && "
        "gfortran -g "
        "f.f90 -o f");
    g_autoptr(Job) session = steer_start("-- ./f");
    assert_typed(session, "\\[0\\] yes",
                 "set $Limit = 3000 + $rank\nif odd .and. $rank == 0\necho yes\nend");
    assert_reply(session, "[] break relax", "complete break relax");
    assert_reply(session, "", "complete break MAIN_");
    assert_steer(session, "Breakpoint 1", "break relax if k == $Limit");
    assert_typed(
        session, "\\[0\\] 3000\n\\[0\\] 5000\n\\[0\\] 7000",
        "commands\nsilent\nprint k\nset $Limit = $Limit + 2000\nif k < 7000\nc\nend\nend\nc");
    assert_steer(session, "runs in the rank", "info break");
    assert_steer(session, "Saved", "gcore image");

    g_autoptr(Job) core = steer_start("image");
    assert_typed(core, "\\[0\\] 7000\n\\[0\\] 7001",
                 "set $i = 0\nwhile $i < 2\nprint k + $i + $rank\nset $i = $i + 1\nend");
    assert_reply(core, "[0] 1", "output $ - $1");
    assert_typed(core, "!\\[0\\] .*core.*", "while 1\nnext\nend");
}

// The prompt is idle while the commands run, and takes what is typed meanwhile.
static void test_terminal(void)
{
    shell_ok(BUILD_ALONE);
    tmux_start("\"$RANKLE\" debug -- ./alone forever");
    g_autofree char *location = g_strdup_printf("'b %s' Enter", AT("spin"));
    const char *const steps[][2] = {
        {"", "0 stopped"},
        {"'while 1' Enter", "until .end."},
        {"C-c", "\\^C"},
        {location, "Breakpoint 1 at"},
        {"commands Enter silent Enter 'if i % 50 == 49' Enter 'echo pass' Enter en d Enter c Enter "
         "en d Enter c Enter",
         "0 running"},
        {"'output 6 * 7' Enter", "Running\\|42"},
        {"", "^\\[0\\] pass"},
        {"C-c", "^\\[0\\] \\(Halted\\|Breakpoint 1,\\)"},
        {"'print i > 49' Enter", "^\\[0\\] 1$"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        shell_ok(TMUX "send-keys %s && for i in $(seq 600); do " TMUX
                      "capture-pane -p -S - | grep -q '%s' && exit; sleep 0.1; done; " TMUX
                      "capture-pane -p | grep .; false",
                 steps[i][0], steps[i][1]);
    }
    shell_ok(TMUX "send-keys quit Enter");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/as-gdb", test_as_gdb);
    g_test_add_func("/ranks", test_ranks);
    g_test_add_func("/two-runs", test_two_runs);
    g_test_add_func("/history-across-runs", test_history_across_runs);
    g_test_add_func("/interrupts", test_interrupts);
    g_test_add_func("/unended-block", test_unended_block);
    g_test_add_func("/python", test_python);
    if (g_test_slow()) {
        g_test_add_func("/saved-session", test_saved_session);
        g_test_add_func("/fortran-and-cores", test_fortran_and_cores);
        g_test_add_func("/several-breakpoints", test_several_breakpoints);
        g_test_add_func("/python-core", test_python_core);
        g_test_add_func("/threads", test_threads);
        g_test_add_func("/terminal", test_terminal);
    }
    return suite_run();
}
