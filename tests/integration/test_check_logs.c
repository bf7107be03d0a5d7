/* `rankle check`: which process is checked, what becomes of damaged logs, and the files it writes.
 */
#include "support/check.h"
#include "support/job.h"
#include "support/python.h"

#include <signal.h>
#include <string.h>

#define LEAKY(ranks) "leak " ranks " leak"
#define OVERRUN(ranks) "InvalidWrite " ranks " overrun allocated=overrun-block"

static void build(const char *name, const char *flags)
{
    shell_ok("test -e %s || gcc -g -w -pthread -DSERIAL %s \"$FIXTURES/defects.c\" -o %s", name,
             flags, name);
}

static void build_both(void)
{
    build("plain", "");
    build("leaky", "-fsanitize=leak");
}

static void test_wrappers(void)
{
    build_both();
    shell_ok("printf '#!/bin/bash\\nhostname; ./leaky \"$@\"; echo done\\n' >wrap.sh && "
             "printf '#!/bin/sh\\n./plain; mpirun.mpich -n 4 ./wrap.sh leak\\n' >job.sh && "
             "chmod +x *.sh");
    g_autofree char *text = check(1, "--tool lsan -- ./job.sh");
    assert_findings(LEAKY("1,3"));
    assert_matches(text, "Note: rank 0: plain was not built with lsan");
    assert_jq(CHECKED, "[.size, .launcher, .unreached]", "[4,\"MPICH\",[]]");

    check_ok(1, "--tool lsan --ranks 2-3 --program leaky -- ./job.sh");
    assert_findings(LEAKY("3"));
    assert_jq(CHECKED, "[.checked, .notes, .unreached]", "[\"2-3\",[],[]]");

    check_ok(1, "--tool memcheck --ranks 1 -- mpirun.mpich -n 4 timeout 60 ./plain overrun");
    assert_findings(OVERRUN("1"));
    shell_ok("test $(ls out/logs/*.xml | wc -l) = 1");
}

static void test_streams(void)
{
    g_autoptr(Output) job =
        shell("echo in | " CHECK "--dir 'é 100%%p' --tool memcheck --program cat "
              "-- sh -c 'cat; echo \"$0\"; exit 3' ''");
    g_assert_cmpstr(job->out, ==, "in\n\n");
    g_assert_cmpint(job->status, ==, 2);
    assert_matches(job->err, "No findings from memcheck on 1 rank\\.\n.*failed with status 3");
    shell_ok("test $(stat -c %%a 'é 100%%p') = 700 && ls 'é 100%%p'/logs/rank0*.xml");
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"-- touch started", "give --tool, with one of memcheck, .*gpu-api"},
        {"--tool purify -- touch started", "there is no tool 'purify'"},
        {"--tool asan", "give the launch line"},
        {"--tool asan -- ./absent", "cannot run ./absent"},
        {"--tool asan --ranks 3-1 -- touch started", "--ranks: "},
        {"--tool asan --tool-args --verbose -- touch started", "no sanitizer's option"},
        {"--tool drd --tool-args \"'\" -- touch started", "--tool-args: "},
        {"--tool drd --tool-args --xml=no -- touch started", "leave out '--xml=no'"},
        {"--tool drd --suppressions absent -- touch started", "--suppressions: .*absent"},
        {"--tool drd --suppressions native -- touch started", "native:1: .*goes in --tool-args"},
        {"--tool tsan -- mpirun.mpich -n 2 ./leaky", "leaky was not built.*-fsanitize=thread"},
        {"--tool memcheck -- mpirun.mpich -n 2 ./static", "link it without -static"},
    };
    build_both();
    build("static", "-static");
    shell_ok("printf '{\\n' >native");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = check(2, "%s", cases[i][0]);
        assert_matches(text, cases[i][1]);
        shell_ok("test ! -e started -a ! -e out");
    }
    g_autoptr(Output) missing = shell("PATH=/nowhere " CHECK "--tool memcheck -- ./plain");
    assert_contains(missing->err, "install the package valgrind");

    g_autoptr(Output) packaged = shell(CHECK "--tool asan -- mpirun.openmpi -n 1 lmp");
    assert_contains(packaged->err, "lmp was not built with asan");

    g_autofree char *hidden = check(2, "--tool asan -- mpirun.mpich -n 1 sh -c './plain hang'");
    assert_matches(hidden, "rank 0: plain was not built with asan.*-fsanitize=address");
    g_autofree char *rejected = check(2, "--tool memcheck --tool-args --no-such-option -- ./plain");
    assert_contains(rejected, "Valgrind wrote no log");
    g_autofree char *beyond = check(2, "--tool lsan --ranks 5 -- ./leaky");
    assert_contains(beyond, "rank 5: --ranks goes beyond");
}

// The rank hangs after its defect. Then it is killed, or Rankle is told to stop.
static void end_hanging_rank(const char *arguments, bool kills_rank, int status)
{
    g_autoptr(Job) job = job_start("exec " CHECK "%s hang", arguments);
    job_await_output(job, "hanging ", 1);
    g_autofree char *output = job_output(job);
    pid_t rank = (pid_t)g_ascii_strtoll(strstr(output, "hanging ") + strlen("hanging "), NULL, 10);
    g_assert_no_errno(kills_rank ? kill(rank, SIGKILL) : kill(job->pid, SIGTERM));
    g_assert_cmpint(job_finish(job), ==, status);
}

static void test_early_ends(void)
{
    build_both();
    end_hanging_rank("--tool memcheck -- ./plain overrun", true, 1);
    assert_findings(OVERRUN("0"));
    assert_jq(CHECKED, ".unreached[].cause", "cut-short");
    end_hanging_rank("--tool memcheck -- ./plain overrun", false, 1);
    assert_findings(OVERRUN("0"));
    assert_jq(CHECKED, ".findings[].count", "3");

    // Though the script gives 0, silence is not taken for health. Nor are the old logs read.
    end_hanging_rank("--tool lsan -- sh -c './leaky leak $0; true'", true, 2);
    assert_jq(CHECKED, "[.findings, .unreached[].cause]", "[[],\"cut-short\"]");

    g_autofree char *text = check(1, "--tool memcheck -- ./plain overrun crash");
    assert_findings(OVERRUN("0") "\nInvalidWrite 0 crash");
    assert_contains(text, "it died of SIGSEGV");
}

static void test_suppressions(void)
{
    build_both();
    check_ok(1, "--tool memcheck --tool-args --gen-suppressions=all -- ./plain overrun");
    shell_ok("cp out/valgrind.supp . && (printf '\\xef\\xbb\\xbf# é\\r\\n\\r\\n'; "
             "sed 's/$/\\r/' out/suppressions.txt; echo ' Leak_*   le?k') >mine.txt");
    check_ok(1,
             "--tool memcheck --tool-args --suppressions=valgrind.supp -- ./plain overrun twice");
    assert_findings("InvalidFree 0 twice freed=? allocated=?");
    g_autofree char *text =
        check(1, "--tool memcheck --suppressions mine.txt -- ./plain overrun leak crash");
    assert_findings("InvalidWrite 0 crash");
    assert_contains(text, "Noise hidden: 11 suppressed");

    shell_ok("echo 'leak:^leak$' >lsan.supp");
    check_ok(0, "--tool lsan --tool-args suppressions=lsan.supp -- ./leaky leak");
}

static void test_users_logs(void)
{
    build_both();
    build("address", "-fsanitize=address");
    shell_ok("mkdir own asan && mpirun.mpich -n 2 valgrind --xml=yes "
             "--xml-file=own/vg.%%q{PMI_RANK}.%%p.xml ./plain overrun stale && cd own && "
             "sed 's/$/\\r/; s/>overrun</>\\xe9\\&#27;[2J\\&lt;b\\&gt;</' vg.1.* >vg.3.99.1 && "
             "mv vg.3.99.1 vg.3.$(ls vg.1.* | cut -d. -f3).xml && "
             "sed '/InvalidRead/,$d' vg.1.* >cut && mv cut vg.4.$(ls vg.1.* | cut -d. -f3).xml && "
             "cd .. && \"$RANKLE\" show own --format json -o out.json");
    g_autofree char *findings = list_findings("out.json");
    g_assert_cmpstr(
        findings, ==,
        "InvalidRead 1,3 stale freed=stale-free allocated=stale-block\n" OVERRUN("1,3-4"));
    assert_jq("out.json", "[.checked, .unreached[].ranks]", "[\"0-1,3-4\",\"4\"]");

    shell_ok("mkdir named && cp own/vg.3.* named/rank7.xml && : >named/rank8.xml && "
             "sed 's/<.stack>/<.stuck>/' own/vg.1.* >named/rank9.xml");
    g_autofree char *text = shell_output("\"$RANKLE\" show named --all-frames");
    assert_contains(text, "?\\x1b[2J<b>");
    assert_matches(text, "rank 8: named/rank8.xml cannot be read: it is empty");
    assert_matches(text, "rank 9: named/rank9.xml cannot be read: .*stuck");
    g_autofree char *page = shell_output("\"$RANKLE\" show named --all-frames --format html");
    assert_lacks(page, "<b>");

    shell_ok("for i in 1 2; do ! ASAN_OPTIONS=log_path=asan/log ./address stale; done; "
             "\"$RANKLE\" show asan --format json -o out.json");
    g_autofree char *by_order = list_findings("out.json");
    g_assert_cmpstr(by_order, ==,
                    "heap-use-after-free 0-1 stale freed=stale-free allocated=stale-block");

    g_autoptr(Output) nothing =
        shell("mkdir text && valgrind --log-file=text/log ./plain; \"$RANKLE\" show text");
    g_assert_cmpint(nothing->status, ==, 2);
    assert_contains(nothing->err, "run Valgrind with --xml=yes");
}

// Two ranks that meet the accesses of a race in opposite orders have the same defect.
static void test_mirrored_race(void)
{
    build("threads", "-fsanitize=thread");
    check_ok(1, "--tool tsan -- ./threads race");
    shell_ok("mkdir mirror && cp out/logs/*.log.* mirror/rank0 && set -- $(jq '.findings[0] | "
             ".place.line, .related[0].place.line' " CHECKED ") && "
             "sed \"s/c:$1 /c:$2 /; t; s/c:$2 /c:$1 /\" mirror/rank0 >mirror/rank1 && "
             "! cmp -s mirror/* && \"$RANKLE\" show mirror --format json -o out.json");
    assert_jq("out.json", "[.findings[] | .ranks, .count]", "[\"0-1\",2]");
}

static void test_deep_stack(void)
{
    shell_ok("mkdir deep && { echo '==1==ERROR: AddressSanitizer: SEGV on unknown address 0x0'; "
             "for i in $(seq 0 599); do echo \"    #$i 0x1 in f$i /src/a.c:$((i + 1))\"; done; } "
             ">deep/rank0 && \"$RANKLE\" show deep --format json -o deep.json");
    g_autofree char *text = shell_output("\"$RANKLE\" show deep.json --all-frames");
    assert_matches(text, "f511 .*\n *\\(88 frames left out\\)");
    shell_ok("for form in html sarif; do \"$RANKLE\" show deep.json --format $form >page && "
             "grep -q '88 frames left out' page || exit; done");
}

static void test_sarif(void)
{
    shell_ok("mkdir 'my src' && cp \"$FIXTURES/defects.c\" 'my src/é.c' && "
             "gcc -g -w -pthread -DSERIAL 'my src/é.c' -o local");
    g_autofree char *text = check(1, "--tool memcheck -- ./local leak stale crash");
    g_autofree char *line = jq(CHECKED, ".findings[0].place.line");
    assert_jq("out/report.sarif",
              ".runs[0] | [.invocations[0].executionSuccessful, (.results[] | .ruleId, .level)]",
              "[false,\"memcheck/InvalidRead\",\"error\",\"memcheck/InvalidWrite\",\"error\","
              "\"memcheck/Leak_DefinitelyLost\",\"warning\"]");
    g_autofree char *place = g_strconcat("my%20src/%C3%A9.c\n", line, NULL);
    assert_jq("out/report.sarif",
              ".runs[0].results[0].locations[0].physicalLocation | .artifactLocation.uri, "
              ".region.startLine",
              place);
    shell_ok("\"$RANKLE\" show out --format sarif | cmp - out/report.sarif");
    g_autofree char *again = shell_output("\"$RANKLE\" show out");
    assert_contains(text, again);
    if (g_test_slow()) {
        const char *validate = DEBIAN_PYTHON " -m jsonschema " TOOLS "/sarif/schema.json -i";
        shell_ok(
            "%s out/report.sarif && sed 's/\"warning\"/\"odd\"/' out/report.sarif >bad && ! %s bad",
            validate, validate);
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/check/wrappers", test_wrappers);
    g_test_add_func("/check/streams", test_streams);
    g_test_add_func("/check/refusals", test_refusals);
    g_test_add_func("/check/early-ends", test_early_ends);
    g_test_add_func("/check/suppressions", test_suppressions);
    g_test_add_func("/check/sarif", test_sarif);
    g_test_add_func("/show/users-logs", test_users_logs);
    g_test_add_func("/show/mirrored-race", test_mirrored_race);
    g_test_add_func("/show/deep-stack", test_deep_stack);
    return suite_run();
}
