// `rankle debug --batch -o FILE.html`, and the launch line and date of every page.
#include "support/python.h"
#include "support/steer.h"

#include <signal.h>
#include <string.h>

#define OFFLINE "\"$RANKLE\" debug --batch -o page.html "
#define TWO_RANKS " -- mpirun.openmpi -n 2 ./unattended "
#define DATE "Date \\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d [-+]\\d\\d:\\d\\d"

static const char *at(const char *mark)
{
    return place("unattended.c", mark);
}

static void prepare(void)
{
    shell_ok("rm -f page.html*; test -e unattended || "
             "mpicc.openmpi -g \"$FIXTURES/unattended.c\" -o unattended");
}

// Returns the text of a whole page, with one space for any run of tags and spaces.
static char *read_page(const char *path)
{
    g_autofree char *markup = NULL;
    g_assert_true(g_file_get_contents(path, &markup, NULL, NULL));
    g_assert_true(g_utf8_validate(markup, -1, NULL));
    g_assert_true(g_str_has_suffix(markup, "</html>\n"));
    assert_lacks(markup, "<script");
    assert_lacks(markup, "\033");
    g_autoptr(GRegex) tags = g_regex_new("(<style>[^<]*+|<[^>]*+>|\\s++)++", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(tags, markup, -1, 0, " ", 0, NULL);
}

static bool page_has(const char *part)
{
    g_autofree char *page =
        g_file_test("page.html", G_FILE_TEST_EXISTS) ? read_page("page.html") : g_strdup("");
    return strstr(page, part) != NULL;
}

static void test_crash(void)
{
    prepare();
    shell_ok(OFFLINE "-ex 'trace %s i level' -ex 'break %s' -ex continue -ex 'print rank' "
                     "-ex 'print $' -ex continue -ex delete -ex continue" TWO_RANKS "9 2 crash",
             at("step"), at("finish"));
    g_autofree char *page = read_page("page.html");
    assert_matches(page, "Launch line mpirun.openmpi -n 2 ./unattended 9 2 crash " DATE);
    assert_matches(page, DATE " Failure in rank 1: SIGSEGV.* cell 0x0 .* Commands and stops");
    assert_matches(page, "print rank \\[0\\] 0 \\[1\\] 1 [\\d:]+ print \\$ \\[0\\] 0 \\[1\\] 1 ");
    assert_matches(page, "Breakpoint 2, finish at .* Stacks and locals ranks 0-1 Locals of finish");
    assert_contains(page, "span [0] {low = 0, high = 9} [1] {low = 1, high = 9}");
    assert_matches(page, "Stacks ranks 0-1 main unattended.c:\\d+ .* finish unattended.c");
    assert_contains(page, "&lt;b&gt;bold");
    assert_contains(page, "password &lt;hidden&gt;");
    assert_contains(page, "18 hits in 2 ranks");
    assert_contains(page, "level across ranks");
    assert_matches(page, " 1 0-1 0 \\[0\\] 1 \\[1\\] 1.000000001\\d* 2 0-1 1 ");
    assert_matches(page, " 8 0-1 7 \\[0\\] 1.00000000\\d+ \\[1\\] nan");
    assert_contains(page, "NaN or infinite");
    assert_contains(page, "line 1 &lt;/pre&gt;&lt;script&gt;alert(1)&lt;/script&gt; \\x1b[31m");
}

static void test_bulk(void)
{
    prepare();
    int count = g_test_slow() ? 3000000 : 100000;
    shell_ok(OFFLINE "-ex 'trace %s i' -ex continue -- "
                     "./unattended %d %d well >/dev/null",
             at("step"), count, count / 5);
    g_autofree char *page = read_page("page.html"),
                    *last = g_strdup_printf(" %d 0 %d The table has", count, count - 1),
                    *cut = g_strdup_printf("250 0 249 %d rows are cut %d 0 ", count - 500,
                                           count - 249);
    assert_contains(page, "The job finished");
    assert_contains(page, last);
    assert_contains(page, cut);
    shell_ok("test $(stat -c %%s page.html) -lt 2000000 && "
             "test $(($(grep -c '^line ' page.html) + $(grep -oP '\\d+(?= lines are cut)' "
             "page.html))) = %d && grep -q '^line %d ' page.html",
             count / 5, count / 5 - 1);
}

// The command still waits when the signal comes, and so has shown none of the hits.
static void test_time_limit(gconstpointer data)
{
    prepare();
    int signal = GPOINTER_TO_INT(data);
    g_autoptr(Job) job = job_start(
        "exec " OFFLINE "-ex 'trace %s i' -ex continue -- ./unattended 3 0 never", at("step"));
    await(page_has("rank 0 sleeps") && page_has("3 hits in 1 rank"));
    if (signal == SIGKILL) {
        await(page_has("The last sample while the job ran"));
    }
    g_autoptr(GArray) processes = list_process_tree(job->pid);
    for (size_t i = 0; i < processes->len; i++) {
        kill(g_array_index(processes, pid_t, i), signal);
    }
    job_finish(job);
    g_autofree char *page = read_page("page.html");
    assert_contains(page, signal == SIGTERM ? "SIGTERM, as at a time limit" : "Unfinished");
    assert_contains(page, " 1 0 0 2 0 1 3 0 2 ");
    assert_contains(page, "rank 0 sleeps");
    if (signal == SIGKILL) {
        assert_matches(page, "The last sample .* main unattended.c:\\d+ .* Commands and stops");
    }
}

static void test_attached(void)
{
    prepare();
    g_autoptr(Job) job = job_start("exec mpirun.openmpi -n 2 ./unattended 0 0 never");
    job_await_output(job, "sleeps", 2);
    shell_ok(OFFLINE "%d && \"$RANKLE\" stacks --format html -o stacks.html %d", job->pid,
             job->pid);
    assert_job_unharmed(job);
    g_autofree char *page = read_page("page.html"), *stacks = read_page("stacks.html");
    assert_matches(page, "Launch line mpirun.openmpi -n 2 ./unattended 0 0 never " DATE);
    assert_matches(stacks, "Launch line mpirun.openmpi -n 2 ./unattended 0 0 never " DATE);
    assert_matches(page, "Locals of main .* rank \\[0\\] 0 \\[1\\] 1 ");
    assert_contains(page, "Rankle did not launch this job");
}

static void test_deadlock(void)
{
    prepare();
    shell_ok("mpicc.openmpi -g \"$TESTS/../examples/heat.c\" -o heat && " OFFLINE
             "-- mpirun.openmpi -n 5 ./heat");
    g_autofree char *page = read_page("page.html");
    assert_matches(page, DATE " Deadlock \\(proven\\).* Who waits for whom.* Commands and stops");
    assert_matches(page, "rank 3 main heat.c:\\d+ .* refine heat.c");
}

static void test_exit(void)
{
    prepare();
    shell_ok(OFFLINE "-- " DEBIAN_PYTHON " -c 'raise SystemExit(4)'");
    g_assert_true(page_has("Failure in rank 0: Exited with status 4."));
}

static void assert_failure_stop(const char *what, const char *mark)
{
    g_autofree char *page = read_page("page.html"),
                    *regex = g_strdup_printf("Failure in rank 1: %s, called by main at %s\\. .* "
                                             "Locals of main .* zero 0 .* Commands and stops",
                                             what, at(mark));
    assert_matches(page, regex);
}

static void test_early_exit(void)
{
    prepare();
    shell_ok(OFFLINE TWO_RANKS "0 0 exit && grep -x 'left in a buffer' unflushed");
    assert_failure_stop("Ending the job with status 4 in exit", "exit");
    g_assert_true(page_has(" exit The commands ended")); // No frame of Rankle's follows.
}

static void test_mpi_error(gconstpointer mpi)
{
    shell_ok("mpicc.%s -g \"$FIXTURES/unattended.c\" -o erring && " OFFLINE
             "-- mpirun.%s -n 2 ./erring 0 0 mpi-error",
             (const char *)mpi, (const char *)mpi);
    assert_failure_stop("Fatal MPI error in MPI_Send", "mpi-error");
}

static void test_exits_that_do_not_stop(void)
{
    prepare();
    shell_ok(OFFLINE TWO_RANKS "0 0 late-exit");
    g_assert_true(page_has("Failure in rank 1: Exited with status 5."));
    shell_ok(OFFLINE "-ex continue -ex continue" TWO_RANKS "0 0 exit");
    g_assert_true(page_has("[1] Exited with status 4"));
    shell_ok("\"$RANKLE\" debug --batch -ex continue" TWO_RANKS
             "0 0 exit | grep -F '[1] Exited with status 4'");
}

static void test_error_from_main(void)
{
    shell_ok("echo 'int MPI_Init(void *, void *); int main(void) { return MPI_Init(0, 0) + 2; }' "
             ">early.c && mpicc.openmpi -g early.c -o early && " OFFLINE "-- ./early");
    g_assert_true(page_has("Failure in rank 0: Ending the job with status 2. "));
}

static void test_replay(void)
{
    prepare();
    shell_ok("\"$RANKLE\" record --ranks 1 --dir recorded" TWO_RANKS "1 0 crash; "
             "\"$RANKLE\" replay recorded --rank 1 --batch -o page.html");
    g_autofree char *page = read_page("page.html");
    assert_matches(page, "Launch line rankle replay recorded --rank=1 " DATE " Failure in rank 1");
}

static void test_many_stops(void)
{
    prepare();
    shell_ok(OFFLINE "-ex 'break %s' -ex commands -ex continue -ex end -ex continue -- "
                     "./unattended 1003 0 well >/dev/null && "
                     "test $(grep -o 'Locals of' page.html | wc -l) = 1000 && "
                     "test $(grep -o 'so many stops before' page.html | wc -l) = 3",
             at("step"));
    g_assert_true(page_has("The job finished"));
}

// Nothing shows that rank 0, which sleeps, will never stop.
static void test_crash_ends_the_wait(void)
{
    prepare();
    shell_ok("echo 'import os, time\nif os.environ[\"OMPI_COMM_WORLD_RANK\"] == \"1\": 1 / 0\n"
             "time.sleep(1000)' >half.py && " OFFLINE "-- mpirun.openmpi -n 2 " DEBIAN_PYTHON
             " half.py");
    g_assert_true(page_has("Failure in rank 1: Uncaught exception"));
}

static void test_python_runs_no_code(void)
{
    prepare();
    shell_ok("cat >counts.py <<'END'\n"
             "class Counted:\n"
             "    def __repr__(self):\n"
             "        print('repr was called')\n"
             "        return ''\n"
             "def work(thing, n, items):\n"
             "    return items[n]\n"
             "outer = 17\n"
             "work(Counted(), 41, [1, 2])\n"
             "END\n" OFFLINE "-ex 'break counts.py:6' -ex continue -ex continue -- " DEBIAN_PYTHON
             " counts.py");
    g_autofree char *page = read_page("page.html");
    assert_matches(page, "Failure in rank 0: Uncaught exception.* thing &lt;Counted&gt; n 41 "
                         "items \\[1, 2\\] .* Commands and stops");
    assert_matches(page, "Breakpoint 1, work at .* thing \\S*Counted[^[]* n 41 items \\[1, 2\\] .* "
                         "continue");
    assert_matches(page, "traceback of IndexError.* outer=17 .* Commands and stops");
    assert_lacks(page, "repr was called");
}

static void test_files(void)
{
    static const char *const refused[][2] = {
        {"--batch -o absent/page.html", "cannot write absent/page.html"},
        {"--batch -o folder.html", "is no plain file"},
        {"--batch -o script.html -x script.html", "is an input"},
        {"--batch -o link.html -ex 'source script.html'", "is an input"},
        {"--batch -o source.html", "is a link to a file that is no page"},
        {"--batch -o source.c", "must end in .html"},
        {"--batch -o -", "must end in .html"},
        {"-o page.html", "-o goes with --batch"},
    };
    shell_ok("mkdir folder.html; echo status | tee script.html >source.c; "
             "ln script.html link.html; ln -s source.c source.html");
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_autoptr(Output) result = shell("\"$RANKLE\" debug %s -- touch started", refused[i][0]);
        g_assert_cmpint(result->status, ==, 2);
        assert_contains(result->err, refused[i][1]);
    }
    shell_ok("test ! -e started && grep -x status script.html && grep -x status source.c");

    g_autoptr(Output) absent =
        shell("rm -f page.html*; echo earlier >page.html; " OFFLINE "-- ./absent");
    g_assert_cmpint(absent->status, ==, 2);
    g_assert_true(page_has("The session could not begin. cannot run ./absent"));
    shell_ok("grep -x earlier page.html.~1~");
}

static void assert_page(const char *path, const char *regex)
{
    g_autofree char *page = read_page(path);
    assert_matches(page, regex);
}

static void test_origins(void)
{
    shell_ok("echo 'int main(int n, char **v) {\nn++;\nreturn n > 9; }' >plain.c && cc -g plain.c "
             "-o plain "
             "&& \"$RANKLE\" run --dir ran -- ./plain 'a <b>' --token abc MY_KEY=def --keys 3 && "
             "\"$RANKLE\" show ran --format html -o shown.html");
    const char *line = "Launch line ./plain &apos;a &lt;b&gt;&apos; --token &lt;hidden&gt; "
                       "MY_KEY=&lt;hidden&gt; --keys 3 " DATE;
    assert_page("ran/report.html", line);
    assert_page("shown.html", line);
    shell_ok("/usr/bin/python3 \"$TESTS/support/check_schema.py\" ran/report.json");

    shell_ok("\"$RANKLE\" check --tool heap --dir checked -- ./plain 1 && "
             "\"$RANKLE\" show checked/logs --format html -o logs.html");
    assert_page("checked/report.html", "Launch line ./plain 1 " DATE);
    assert_page("logs.html", "Launch line ./plain 1 " DATE);

    shell_ok("\"$RANKLE\" compare --at plain.c:3 --value n --format html -o compared.html "
             "--against './plain 2' -- ./plain 1");
    assert_page("compared.html", "Launch line ./plain 1 Against ./plain 2 " DATE);

    shell_ok("\"$RANKLE\" show \"$TESTS/reports/1/hang.json\" --format html -o old.html");
    assert_page("old.html", "Launch line not recorded Date not recorded; this page was made on 2");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/crash", test_crash);
    g_test_add_func("/bulk", test_bulk);
    g_test_add_data_func("/time-limit/sigterm", GINT_TO_POINTER(SIGTERM), test_time_limit);
    g_test_add_func("/python-runs-no-code", test_python_runs_no_code);
    g_test_add_func("/early-exit", test_early_exit);
    g_test_add_func("/files", test_files);
    g_test_add_func("/origins", test_origins);
    if (g_test_slow()) {
        g_test_add_data_func("/time-limit/sigkill", GINT_TO_POINTER(SIGKILL), test_time_limit);
        g_test_add_func("/attached", test_attached);
        g_test_add_func("/deadlock", test_deadlock);
        g_test_add_func("/exit", test_exit);
        g_test_add_func("/exits-that-do-not-stop", test_exits_that_do_not_stop);
        g_test_add_data_func("/mpi-error/openmpi", "openmpi", test_mpi_error);
        g_test_add_data_func("/mpi-error/mpich", "mpich", test_mpi_error);
        g_test_add_func("/error-from-main", test_error_from_main);
        g_test_add_func("/replay", test_replay);
        g_test_add_func("/many-stops", test_many_stops);
        g_test_add_func("/crash-ends-the-wait", test_crash_ends_the_wait);
    }
    return suite_run();
}
