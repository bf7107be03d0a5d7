/* The commands of `rankle debug`, on real gdb and real MPI. */
#include "support/hang_job.h"
#include "support/python.h"
#include "support/steer.h"

#define C_FILE "steered.c"
#define AT(mark) place(C_FILE, mark)

typedef struct {
    const char *mpi, *gdb;
} Setup;

static Job *launch(const Setup *setup, int size, const char *part)
{
    hang_job_build(setup->mpi, "steered");
    return steer_start("--debugger %s -- mpirun.%s -n %d ./steered.%s %s", setup->gdb, setup->mpi,
                       size, setup->mpi, part);
}

static void test_breakpoints(gconstpointer setup)
{
    g_autoptr(Job) session = launch(setup, 3, "compute");
    assert_steer(session, "^\\[0-2\\] At the start, main at steered.c:\\d+\n\\d+  MPI_Init",
                 "status");
    assert_reply(session, "[0-2] 0", "p size");
    assert_steer(session, "^!\\[0-2\\] No symbol \"nothing\"", "b square if nothing");
    assert_steer(session, "^\\[0-2\\] Breakpoint 1 at steered.c", "b square if n > rank");
    assert_steer(session, "^\\[0-2\\] Breakpoint 1, square at", "c");
    assert_reply(session, "[0] 1\n[1] 2\n[2] 3", "p n");
    assert_reply(session, "[0] 1\n[2] 3", "p 0,2::n");
    assert_steer(session, "^\\[0-2\\] compute at", "up");
    assert_steer(session, "^\\[0\\] i = 1\nx = 0.5$", "info locals");
    assert_steer(session, "^\\[0-2\\] square at", "down");
    assert_reply(session, "[0] n = 1\n[1] n = 2\n[2] n = 3", "info args");
    assert_steer(session, "^\\[0-2\\] compute at (.*\n){4}\\[2\\] Value returned is 9$", "finish");

    assert_reply(session, "", "disable 1");
    assert_steer(session, "Breakpoint 2 at", "tbreak %s", AT("only-1"));
    assert_steer(session, "Breakpoint 3 at", "break %s", AT("barrier"));
    assert_steer(session, "^\\[0,2\\] Breakpoint 3, .*\n.*\n\\[1\\] Breakpoint 2, ", "continue");
    assert_steer(session,
                 "\\[0-2\\] 1  break square if n > rank \\(disabled\\), hit 1 time\n\\[0,2\\] 2  "
                 "tbreak.*0 times\n",
                 "info break");
    assert_steer(session,
                 "main  steered.c:\\d+ +3  \\[0-2\\]\n.*compute  steered.c:\\d+ +1  \\[1\\]", "bt");

    // All of it holds for the next run too.
    assert_reply(session, "", "enable 1");
    assert_reply(session, "", "condition 1");
    assert_reply(session, "", "delete 2 3");
    assert_steer(session, "^\\[0-2\\] Breakpoint 1, square", "run");
    assert_steer(session, "ignore the next 2", "ignore 1 2");
    assert_steer(session, "^\\[0-2\\] Breakpoint 1, square", "c");
    assert_reply(session, "[0-2] 3", "p n");
    assert_reply(session, "", "d");
    assert_reply(session, "[0-2] Exited with status 0", "c");
    assert_reply(session, "![0-2] Has ended.", "p n");
    g_assert_cmpint(job_finish(session), ==, 0);
}

static void test_values_and_sets(gconstpointer setup)
{
    g_autoptr(Job) session = launch(setup, 10, "compute");
    assert_steer(session, "Breakpoint 1", "tbreak %s", AT("loop"));
    assert_steer(session, "^\\[0-9\\] Breakpoint 1", "run");
    assert_steer(
        session,
        "\\[9\\] 9.5\nmin 0.5 \\[0\\], max 1000000000 \\[5\\], 1 NaN \\[2\\], 1 outlying \\[5\\]\n",
        "print x");
    assert_reply(session, "[2] $bad: $a{2}", "defset $bad where isnan(x)");
    assert_reply(session, "[1] 1\n[3] 3\n[4] 4", "print $a{1,3..4}::rank");
    assert_reply(session, "[2] 0x2", "print/x $bad::rank");
    assert_reply(session, "[0-1] Focus: $a{0-1}", "focus 0-1");
    assert_reply(session, "", "set var cells[3] = 30");
    assert_reply(session, "[0-1] {2, 30, 4}\n[2] {2, 3, 4}", "p $a{0-2}::cells[2..4]");
    assert_steer(session, "<cells>:\t0\t1$", "x/2dw cells");
    assert_reply(session, "[0-1] type = int [8]", "ptype cells");
    assert_steer(session, "^> +\\d+ +counter \\+= square", "list");
    assert_steer(session, "^!.*no rank 10", "focus 10");
    assert_steer(session, "^!.*cannot be used on a whole job", "gdb commands");

    // Only the ranks in focus have this breakpoint; the others only trace.
    assert_reply(session, "[0-1] 0", "display i");
    assert_steer(session, "^\\[0-1\\] square at .*\n.*$", "step");
    assert_steer(session, "^\\[0-1\\] Breakpoint 2", "break %s", AT("barrier"));
    assert_steer(session, "^\\[0-1\\] compute(.|\n)*\\[0-1\\] 1: i = 0$", "finish");
    assert_steer(session, "Focus: \\$a\\{0-9\\}", "focus $all");
    assert_steer(session, "Tracepoint 3", "trace square n, n * 2 if n > 3");
    assert_steer(session,
                 "^\\[0-9\\] Trace 3, hit 1: n = 4, n \\* 2 = 8\n\\[0-1\\] Breakpoint 2(.|\n)*"
                 "\\[2-9\\] Waiting in MPI_Barrier for ranks 0-1, which are stopped",
                 "continue");
    assert_reply(session, "[2-9] $in: $a{2-9}", "defset $in at MPI_Barrier");
    assert_steer(session, "^\\[2-9\\] Halted in MPI_Barrier, called by compute at", "halt");
    assert_reply(session, "[2-9] 8", "p $in::sizeof x");
    g_assert_cmpint(job_finish(session), ==, 2);
}

static void test_next_over_a_receive(gconstpointer setup)
{
    g_autoptr(Job) session = launch(setup, 2, "token");
    assert_steer(session, "Breakpoint 1", "b %s", AT("branch"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 1", "c");
    assert_steer(session, "Focus", "focus 1");
    assert_steer(session, "at: receive$", "next 2");
    assert_reply(session,
                 "[1] Waiting in MPI_Recv for rank 0, which is stopped.\n![1] Did not arrive, and "
                 "still runs.",
                 "next");
    assert_reply(session, "![1] Running; `halt` stops it.", "p token");
    assert_steer(session,
                 "rank 1: MPI_Recv from rank 0 \\(tag 7, 4 bytes, MPI_COMM_WORLD\\), unmatched",
                 "queues");
    assert_steer(session, "rank 1 +waits in MPI_Recv for rank 0", "why");

    // Those two have paused it, and its step goes on all the same.
    assert_steer(session, "^\\[0\\] pass_token", "next $a{0}::2");
    assert_steer(session, "", "wait");
    assert_steer(session, "^\\[1\\] pass_token .*\n.*at: received$", "status");
    assert_reply(session, "[1] Watchpoint 2: cells[0]", "watch cells[0]");
    assert_steer(session, "^\\[1\\] Watchpoint 2, (.|\n)*Old value = 0\nNew value = 41$", "c");

    assert_steer(session, "Focus", "focus all");
    assert_reply(session, "", "delete");
    assert_steer(session, "Breakpoint 3", "b square");
    assert_steer(session, "^\\[0-1\\] Breakpoint 3, square", "run threads");
    assert_steer(session, "^\\* \\d  square at", "info threads");
    assert_steer(session, "^\\[0-1\\] Breakpoint 3, square", "c");
    assert_steer(session, "^\\[0-1\\] Breakpoint 3, square", "c");
    assert_steer(session, "use_threads at", "thread 1");
    assert_reply(session, "[0-1] Exited with status 0", "c");
}

static void test_steps_pass_over_hits(gconstpointer setup)
{
    g_autoptr(Job) session = launch(setup, 2, "compute");
    assert_steer(session, "Breakpoint 1", "tbreak compute");
    assert_steer(session, "Breakpoint 2", "break square if n == 9");
    assert_steer(session, "^\\[0-1\\] Breakpoint 1, compute", "continue");
    assert_steer(session, "at: loop$", "next 4");
    assert_reply(session, "[0-1] 1", "print i");
    assert_steer(session, "^\\[0-1\\] square at", "step");
    assert_steer(session, "^\\[0-1\\] compute at", "finish");
    assert_steer(session, "^\\[0-1\\] compute at .*\\n.*at: barrier$", "advance %s", AT("barrier"));
    assert_steer(session, "^!.*cannot be used", "gdb run");

    assert_steer(session, "Breakpoint 3", "break factorial if n == 3");
    assert_steer(session, "^\\[0-1\\] Breakpoint 3", "run recurse");
    assert_steer(session, "^\\[0-1\\] factorial at .*\\n.*return n", "next");
    assert_reply(session, "[0-1] 2", "print rest");
    assert_steer(session, "Killed", "kill");
    assert_steer(session, "^\\[0-1\\] Breakpoint 3", "run");
    assert_steer(session, "Value returned is 6$", "finish");
}

static void test_cpp(gconstpointer data)
{
    const Setup *setup = data;
    shell_ok("mpicxx.%s -g -O0 \"$FIXTURES/steered.cpp\" -o cpp -ldl && printf 'int late(int "
             "n)\\n{\\nreturn n;\\n}' >late.c && "
             "cc -g -shared -fPIC late.c -o liblate.so",
             setup->mpi);
    g_autoptr(Job) session =
        steer_start("--debugger %s -- mpirun.%s -n 2 ./cpp", setup->gdb, setup->mpi);
    assert_steer(session, "is pending", "break late.c:3");
    assert_reply(session, "[0-1] Catchpoint 2: throw", "catch throw");
    assert_steer(session,
                 "^\\[0\\] Breakpoint 1, late at late.c:3\n.*\n\\[1\\] Catchpoint 2 in "
                 "__cxa_throw, called by check",
                 "c");
    assert_steer(session, "^\\[1\\] std::vector of length 3.* = \\{1, 2, 3\\}$",
                 "p $a{1}::numbers");
    assert_steer(session, "\\{\\[\"two\"\\] = 2\\}$", "p $a{1}::names");
    assert_steer(session, "^\\[0\\] main at", "up $a{0}::");
}

static void test_fortran(gconstpointer data)
{
    const Setup *setup = data;
    shell_ok("mpif90.%s -g -O0 \"$FIXTURES/steered.f90\" -o fortran", setup->mpi);
    g_autoptr(Job) session =
        steer_start("--debugger %s -- mpirun.%s -n 2 ./fortran", setup->gdb, setup->mpi);
    assert_steer(session, "^\\[0-1\\] At the start, steered at steered.f90", "status");
    assert_steer(session, "Breakpoint 1", "break %s if first%%id == 7",
                 place("steered.f90", "print"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 1", "continue");
    assert_reply(session, "[0-1] (2, 3)", "print field(2:3)");
    assert_reply(session, "[0-1] ( id = 7, heat = 0.5 )", "print first");
    assert_reply(session, "[0-1] 12", "print grid::steps");
    assert_reply(session, "[1] $bad: $a{1}", "defset $bad where isnan(field(5))");
}

static void test_applications(void)
{
    hang_job_build("openmpi", "steered");
    hang_job_build("mpich", "steered");
    g_autoptr(Job) session =
        steer_start("-ex 'launch $a{2} ./steered.openmpi compute --launcher=mpirun.openmpi'");
    job_await_output(session, "\n", 1);
    assert_steer(session, "^b\\[0-2\\] At the start",
                 "launch $b mpirun.mpich -n 3 ./steered.mpich abort");
    assert_steer(session, "^!.*in use", "launch $b ./steered.mpich");
    assert_reply(session,
                 "a[0-1] Breakpoint 1 at steered.c:16\nb[0-2] Breakpoint 1 at steered.c:16",
                 "b square");
    assert_steer(
        session,
        "^a\\[0-1\\] Breakpoint 1(.|\n)*b\\[1\\] Ending the job in MPI_Abort, called by leave",
        "c");
    assert_reply(session, "a[0] 2\nb[1] 3", "p $a{0},$b{1}::size");
    assert_steer(session, "^b\\[0-2\\] Killed", "kill $b");
    assert_reply(session, "a[0-1] Released", "release $a");
}

static void test_batch_mode(void)
{
    hang_job_build("mpich", "steered");
    shell_ok("printf '\\xef\\xbb\\xbf# caf\\xe9\\r\\n\\r\\ninput caf\\xc3\\xa9\\r\\n  input "
             "-eof\\r\\ncontinue' >commands");
    g_autoptr(Output) text =
        shell("\"$RANKLE\" debug --batch -x commands -- mpirun.mpich -n 2 ./steered.mpich echo");
    assert_matches(
        text->out,
        "^<a> got \\\\x1b\\[2Jcafé\n<a> 99\\^done,x=\"1\"\n\\[0-1\\] Exited with status 0\n\\z");
    g_assert_cmpint(text->status, ==, 0);

    g_autoptr(Output) json =
        shell("echo piped | \"$RANKLE\" debug --batch --format json -ex c -- ./steered.mpich echo");
    g_assert_cmpstr(json->out, ==,
                    "{\"command\": \"c\", \"results\": [{\"ranks\": \"0\", \"state\": \"ended\", "
                    "\"text\": \"Exited with status 0\"}]}\n");
    assert_contains(json->err, "piped");

    g_autoptr(Output) late = shell(
        "\"$RANKLE\" debug --batch --timeout 1s -ex c -- sh -c 'true; ./steered.mpich spin; true'");
    assert_contains(late->out, "[0] Did not arrive within 1 s, and still runs.");
}

// Types the commands that docs/guide/debugger.md shows.
static void test_walk_through(void)
{
    g_autofree char *text =
        shell_output("mpicc.openmpi -g -o diffuse \"$TESTS/../examples/diffuse.c\" && "
                     "sed -n '/^## A walk/,/^## [^A]/s/^rankle .*\\]> //p' "
                     "\"$TESTS/../docs/guide/debugger.md\" >walk && "
                     "\"$RANKLE\" debug --batch -x walk -- mpirun.openmpi -n 4 ./diffuse");
    assert_matches(text, "^\\[2-3\\] Breakpoint 1, advance at diffuse.c:26(.|\n)*^\\[2\\] \\{1, 1, "
                         "1, 1, 0, 0, 0, 0, 0, 0\\}");
}

static void test_refusals(void)
{
    static const char *const rows[][2] = {
        {"--debugger no-such-gdb -- ./steered.mpich", "no-such-gdb is not to be found"},
        {"--debugger ./old-gdb -- ./steered.mpich", "is not gdb 10 or later"},
        {"--debugger true -- ./steered.mpich", "is not gdb 10 or later"},
        {"-- ./absent", "cannot run ./absent"},
        {"-- sh -c 'exit 3'", "ended with status 3, and no rank had started"},
        {"./steered.mpich", "put -- before it"},
        {"-x absent", "absent"},
        {"999999999", "there is no process 999999999"},
    };
    hang_job_build("mpich", "steered");
    shell_ok("printf '#!/bin/sh\\nread line; echo 1^done,value=\\\\\"9\\\\\"; read line' >old-gdb; "
             "chmod +x old-gdb");
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(Output) output = shell("\"$RANKLE\" debug --batch %s", rows[i][0]);
        assert_contains(output->err, rows[i][1]);
        g_assert_cmpint(output->status, ==, 2);
    }
}

int main(int argc, char **argv)
{
    static const Setup setups[] = {
        {"openmpi", "gdb"}, {"mpich", "gdb"}, {"openmpi", TOOLS "/gdb/bin/gdb"}};
    static const char *const names[] = {"openmpi", "mpich", "newest-gdb"};
    static const struct {
        const char *name;
        GTestDataFunc run;
    } tests[] = {{"breakpoints", test_breakpoints},
                 {"values-and-sets", test_values_and_sets},
                 {"next-over-a-receive", test_next_over_a_receive},
                 {"steps-pass-over-hits", test_steps_pass_over_hits},
                 {"cpp", test_cpp},
                 {"fortran", test_fortran}};
    suite_init(&argc, &argv);
    for (size_t i = 0; i < (g_test_slow() ? G_N_ELEMENTS(setups) : 1); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(tests); j++) {
            g_autofree char *path = g_strdup_printf("/%s/%s", tests[j].name, names[i]);
            g_test_add_data_func(path, &setups[i], tests[j].run);
        }
    }
    g_test_add_func("/applications", test_applications);
    g_test_add_func("/batch-mode", test_batch_mode);
    g_test_add_func("/walk-through", test_walk_through);
    g_test_add_func("/refusals", test_refusals);
    return suite_run();
}
