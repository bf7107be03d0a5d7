/* Rankle never overwrites a report, a log or a file that it was given. */
#include "support/check.h"
#include "support/job.h"

#include "front_end/storage/run_folder.h"

#include <sys/wait.h>

#define RUN "\"$RANKLE\" run --dir out "
#define CHECK_LEAK CHECK "--tool lsan "

static void assert_output(const char *command, const char *expected)
{
    g_autofree char *output = g_strchomp(shell_output("%s", command));
    g_assert_cmpstr(output, ==, expected);
}

// Unlike check_ok(), this leaves the folder as it finds it.
static void check_again(int status, const char *arguments)
{
    shell_ok(CHECK "%s; test $? = %d", arguments, status);
}

// `./fail N` raises signal N, `./fail 0` succeeds, and `./leak N` leaks N bytes.
static void start_afresh(void)
{
    shell_ok("rm -rf out; test -e leak || { "
             "echo 'int main(int c, char **v) { return raise(atoi(v[1])); }' >fail.c && "
             "echo 'int main(int c, char **v) { return !malloc(atoi(v[1])); }' >leak.c && "
             "cc -g -w -include stdlib.h -include signal.h fail.c -o fail && "
             "cc -g -w -include stdlib.h -fsanitize=leak leak.c -o leak; }");
}

#define SIGNALS(files) "cd out && jq -r '.failures[0].signal // .outcome' " files " | xargs"

static void assert_core_signal(const char *target, const char *signal)
{
    g_autofree char *text = shell_output("\"$RANKLE\" stacks %s", target);
    assert_contains(text, signal);
    assert_contains(text, "1 rank");
}

static void test_runs_in_turn(void)
{
    start_afresh();
    g_autoptr(Output) first = shell(RUN "--cores 1 -- ./fail 11; cp -r out first");
    assert_lacks(first->err, "this one is");
    g_autoptr(Output) second = shell(RUN "--cores 1 -- ./fail 6");
    assert_contains(second->err, "is report.json, and a newer one will rename it to report.2.json");
    assert_core_signal("out/core.rank0", "SIGABRT");
    assert_core_signal("out", "SIGABRT");
    shell_ok(RUN "-- ./fail 0");
    assert_output("ls -A out | xargs",
                  "core.1.rank0 core.2.rank0 report.1.html report.1.json report.2.html "
                  "report.2.json report.html report.json stacks.1.dot stacks.2.dot stacks.dot");
    assert_output(SIGNALS("report.1.json report.2.json report.json"), "SIGSEGV SIGABRT finished");
    shell_ok("cmp first/report.json out/report.1.json && cmp first/report.html out/report.1.html &&"
             "cmp first/stacks.dot out/stacks.1.dot && cmp first/core.rank0 out/core.1.rank0");
    assert_core_signal("out", "SIGABRT");
}

static void test_two_incidents_then_a_run(void)
{
    start_afresh();
    shell_ok(RUN "--cores 2 -- sh -c './fail 11; ./fail 6'; test -e out/report.1.json");
    assert_core_signal("out/core.rank0", "SIGSEGV");
    assert_core_signal("out/core.2.rank0", "SIGABRT");
    shell_ok("! " RUN "--cores 1 -- ./fail 8");
    assert_output("cd out && echo core*", "core.1.rank0 core.2.rank0 core.rank0");
    assert_core_signal("out/core.1.rank0", "SIGSEGV");
    assert_core_signal("out/core.rank0", "SIGFPE");
}

static void test_runs_at_once(void)
{
    start_afresh();
    shell_ok("for signal in 4 5 6 7 8 11; do " RUN "--cores 1 -- ./fail $signal & done; wait");
    assert_output(SIGNALS("report*.json") " -n 1 | sort | xargs",
                  "SIGABRT SIGBUS SIGFPE SIGILL SIGSEGV SIGTRAP");
    assert_output("ls -A out | wc -l", "24");
    shell_ok("cd out; for n in .{1..5} ''; do signal=$(jq -r .failures[0].signal report$n.json); "
             "grep -q $signal report$n.html && "
             "\"$RANKLE\" stacks core$n.rank0 | grep $signal || exit; done");
}

static void save_size(RkRunFolder *folder, uint32_t size)
{
    g_autoptr(RkReport) report = rk_report_new();
    report->size = size;
    g_autoptr(GError) error = NULL;
    rk_run_folder_save(folder, report, &error);
    g_assert_no_error(error);
}

static void open_with_report(RkRunFolder *folder, uint32_t size)
{
    g_assert_true(rk_run_folder_init(folder, "out", NULL));
    rk_run_folder_begin_report(folder);
    save_size(folder, size);
}

#define SIZES "cd out && for f in report*.json; do echo $f=$(jq .size $f); done | xargs"

static void test_rewrite_after_another_run(void)
{
    start_afresh();
    RkRunFolder slow, other, last;
    open_with_report(&slow, 1);
    g_autofree char *core = rk_run_folder_core_path(&slow, 3, true);
    open_with_report(&other, 2);
    g_assert_true(g_file_set_contents(core, "dump", -1, NULL));
    g_assert_true(rk_run_folder_publish_cores(&slow, NULL));
    save_size(&slow, 10);
    assert_output(SIZES, "report.1.json=10 report.json=2");
    assert_output("cat out/core.1.rank3.nvcudmp", "dump");
    g_autofree char *sentence = rk_run_folder_identify_report(&slow);
    assert_contains(sentence, "this one is report.1.json");

    // The user removes a report, so that its number is given out again.
    shell_ok("mv out/report.1.json removed.json; cp out/report.1.html removed.html");
    open_with_report(&last, 3);
    save_size(&other, 20);
    assert_output(SIZES, "report.1.json=20 report.json=3");
    shell_ok("cmp removed.html out/report.1.html.~1~");
    rk_run_folder_clear(&slow);
    rk_run_folder_clear(&other);
    rk_run_folder_clear(&last);
}

static void save_many(uint32_t first)
{
    g_random_set_seed(getpid()); // Forked children would all draw the same unique names.
    for (uint32_t size = first; size < first + 10; size++) {
        RkRunFolder folder;
        open_with_report(&folder, size + 1000);
        save_size(&folder, size);
        rk_run_folder_clear(&folder);
    }
}

static void test_contention(gconstpointer preparation)
{
    start_afresh();
    shell_ok("%s", (const char *)preparation);
    pid_t runs[8];
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        g_assert_no_errno(runs[i] = fork());
        if (runs[i] == 0) {
            save_many(i * 10 + 1);
            _exit(0);
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        int status = -1;
        waitpid(runs[i], &status, 0);
        g_assert_cmpint(status, ==, 0);
    }
    assert_output("jq -s 'map(.size) | sort == [range(1; 81)]' out/report*.json", "true");
    assert_output("ls -A out | wc -l", "240");
}

static void test_checks(void)
{
    start_afresh();
    shell_ok("for size in 11 22 33; do " CHECK_LEAK "-- ./leak $size & done; wait");
    assert_output("cd out; for n in .1 .2 ''; do size=$(grep -oh -m1 '[1-3][1-3] byte' logs$n/*); "
                  "grep -q \"$size\" report$n.json && grep -q \"$size\" report$n.sarif && "
                  "test -s suppressions$n.txt && echo $size; done | sort | xargs",
                  "11 byte 22 byte 33 byte");
    shell_ok(RUN "-- true && test ! -e out/report.sarif -a ! -e out/logs -a -d out/logs.3");
    shell_ok("cp out/suppressions.txt given.txt");
    for (int i = 0; i < 2; i++) {
        check_again(0, "--tool lsan --suppressions \"$PWD\"/out/./suppressions.txt -- ./leak 5");
        shell_ok("cmp given.txt out/suppressions.txt");
    }
    check_again(1, "--tool lsan -- ./leak 5");
    shell_ok("cmp given.txt out/suppressions.3.txt && test -e out/suppressions.6.txt");
}

static void test_users_logs(void)
{
    start_afresh();
    shell_ok("mkdir -p out/logs && echo mine >out/logs/rank0.txt");
    check_again(1, "--tool lsan -- ./leak 5");
    shell_ok(RUN "-- true && test -e out/logs.1/check.json");
    assert_output("cat out/logs/*", "mine");
}

static void test_valgrinds_rules(void)
{
    start_afresh();
    shell_ok("cc -g -w -include stdlib.h leak.c -o plain && "
             "echo 'int main(void) { return !calloc(1, 9); }' | cc -w -g -xc - -o other");
    check_again(1, "--tool memcheck --tool-args --gen-suppressions=all -- ./plain 5");
    shell_ok("cp out/valgrind.supp given.supp");
    check_again(1, "--tool memcheck --tool-args '--gen-suppressions=all "
                   "--suppressions=out/valgrind.supp' -- ./other");
    shell_ok("cmp given.supp out/valgrind.supp && grep calloc out/valgrind.2.supp");
}

static void test_output_is_no_input(void)
{
    start_afresh();
    shell_ok(RUN "--cores 1 -- ./fail 11; " CHECK_LEAK "-- ./leak 5; ln -f out/report.json hard; "
                 "echo 'exec ./fail 0' >job.sh; chmod +x job.sh; echo 1 >deck");
    static const char *const commands[] = {
        "show out -o out/report.json",
        "show out/report.json --format html -o hard",
        "show - -o hard <hard",
        "show out/logs -o out/logs/*.log.*",
        "show out/logs -o out/logs/check.json",
        "stacks out -o out/core.1.rank0",
        "stacks out/core.1.rank0 -o fail",
        "doctor ./fail -o fail",
        "doctor ./fail --at fail.c:1 -o fail.c",
        "doctor ./job.sh -o job.sh",
    };
    const char *digest = "find . -type f -exec md5sum {} + | sort";
    g_autofree char *before = g_strchomp(shell_output("%s", digest));
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Output) refusal = shell("\"$RANKLE\" %s", commands[i]);
        assert_matches(refusal->err, "-o would overwrite .*; name another file");
        g_assert_cmpint(refusal->status, ==, 2);
    }
    assert_output(digest, before);
    shell_ok("for i in 1 2; do \"$RANKLE\" show out/logs -o out/logs/merged.txt && "
             "\"$RANKLE\" show out --format html -o out/report.html && "
             "\"$RANKLE\" show - -o /dev/null <hard || exit; done");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_setenv("LC_COLLATE", "C", true);
    g_test_add_func("/runs/in-turn", test_runs_in_turn);
    g_test_add_func("/runs/two-incidents", test_two_incidents_then_a_run);
    g_test_add_func("/runs/at-once", test_runs_at_once);
    g_test_add_func("/runs/rewrite", test_rewrite_after_another_run);
    g_test_add_data_func("/runs/contention", "true", test_contention);
    g_test_add_func("/checks/shared-folder", test_checks);
    g_test_add_func("/checks/users-logs", test_users_logs);
    g_test_add_func("/output-is-no-input", test_output_is_no_input);
    if (g_test_slow()) {
        g_test_add_data_func("/runs/abandoned-lock", "mkdir -p out/.rankle-lock/killed",
                             test_contention);
        g_test_add_func("/checks/valgrinds-rules", test_valgrinds_rules);
    }
    return suite_run();
}
