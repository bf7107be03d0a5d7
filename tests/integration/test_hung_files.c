/* A file system that hangs under a job's files delays each command by one deadline. */
#include "support/look.h"

#define HUNG "the file system at \\S+/mnt \\(fuse\\) did not answer within "
#define STACKS "$RANKLE stacks --timeout 2s --format json -o $top/" LOOK " $job"
#define COPY_SOURCES "cp $FIXTURES/{chain_*,park}.[ch] $FIXTURES/fixture.h "
#define BUILD_FROM_MOUNT                                                                           \
    COPY_SOURCES "real; gcc -g -O2 -o chain $PWD/mnt/{chain_main,chain_body,park}.c; "
#define BUILD_ON_MOUNT "gcc -g -O2 -o real/chain " CHAIN_SOURCES "; "
#define BUILD_LIBRARY_ON_MOUNT                                                                     \
    "(cd real; " BUILD_WITH_LIBRARY "); cp real/chain .; export LD_LIBRARY_PATH=$PWD/mnt; "
#define BUILD_WITH_DEBUG_FILE                                                                      \
    "gcc -g -O2 -o chain " CHAIN_SOURCES "; objcopy --only-keep-debug chain real/chain.debug; "    \
    "objcopy -g --add-gnu-debuglink=real/chain.debug chain; ln -s mnt .debug; "
#define FUNCTIONS "[.stacks[0].frames[].function // empty] | join(\" \")"

// Runs @script where mnt/ shows real/, and hangs after `hang`. `start PROGRAM` sets $job. The
// script's processes end with it. If a command hangs, the watchdog frees it and the script fails.
static char *run_with_mount(const char *script)
{
    shell_ok("test -e server || gcc -o server $FIXTURES/stalling_file_system.c; "
             "rm -rf late real mnt hung ready in .debug chain* out " LOOK
             "; mkdir real mnt; mkfifo in");
    g_autofree char *whole = g_strconcat(
        "set -e; top=$PWD; ./server $PWD/real mnt $PWD/hung; trap '/bin/rm -f $top/hung' EXIT\n"
        "(sleep 55; touch late; kill -KILL -1) &>/dev/null &\n"
        "hang() { touch $top/hung; }\n"
        "start() { \"$@\" <>$top/in >$top/ready & job=$!; until grep -qs ready $top/ready; do "
        "sleep 0.05; done; }\n",
        script, NULL);
    g_assert_true(g_file_set_contents("script", whole, -1, NULL));
    return shell_output("unshare -Urmpf --mount-proc bash script && test ! -e late");
}

static void test_sources(void)
{
    if (suite_has_fuse()) {
        g_free(run_with_mount(BUILD_FROM_MOUNT "start ./chain; hang; " STACKS));
        assert_jq_matches(LOOK, FUNCTIONS, "main chain_enter inlined_outer .* park");
        assert_jq_matches(LOOK, NOTES,
                          "^\\S+/mnt/\\w+\\.c and other files could not be read: " HUNG "1 s$");
    }
}

static void test_program(void)
{
    if (suite_has_fuse()) {
        g_free(run_with_mount(BUILD_ON_MOUNT "cd mnt; start ./chain; hang; " STACKS));
        assert_jq(LOOK, "[.unreached, any(.stacks[0].frames[]; .module == \"chain\")]",
                  "[[],true]");
        assert_jq_matches(LOOK, NOTES, "mnt/chain.* could not be read: " HUNG);
        assert_jq_matches(LOOK, NOTES, "^(?!.*has no line tables)");
    }
}

static void test_library(void)
{
    if (suite_has_fuse()) {
        g_free(run_with_mount(BUILD_LIBRARY_ON_MOUNT
                              "start ./chain; unset LD_LIBRARY_PATH; hang; " STACKS));
        assert_jq_matches(LOOK, FUNCTIONS, "main chain_enter .*park");
        assert_jq_matches(LOOK, NOTES, "mnt/libchain.so.* could not be read: " HUNG);
    }
}

static void test_debug_file(void)
{
    if (suite_has_fuse()) {
        g_free(run_with_mount(BUILD_WITH_DEBUG_FILE "start ./chain; " STACKS "; mv " LOOK
                                                    " before.json; hang; " STACKS));
        assert_jq("before.json", "(" CALLS_OF(".stacks[0]") ") + (" NOTES ")", CHAIN);
        assert_jq_matches(LOOK, FUNCTIONS, "main chain_enter hidden_step park");
        assert_jq_matches(LOOK, NOTES, "chain.debug could not be read: " HUNG);
        assert_jq_matches(LOOK, NOTES, "^(?!.*has no line tables)");
    }
}

// The run has read the program before, and reads it again once the file system answers.
static void test_comes_and_goes(void)
{
    if (suite_has_fuse()) {
        g_free(run_with_mount(BUILD_ON_MOUNT
                              "start $RANKLE run -- mnt/chain; " STACKS "; hang; " STACKS
                              "; mv " LOOK " during.json; rm hung; cat mnt/chain >chain; "
                              "until " STACKS "; ! grep -q answer " LOOK "; do sleep 0.1; done"));
        assert_jq_matches("during.json", NOTES, "mnt/chain.* could not be read: " HUNG);
        assert_calls(CHAIN);
    }
}

// The job's folder is where the report would go.
static void test_crash_in_hung_folder(void)
{
    if (!suite_has_fuse()) {
        return;
    }
    g_autofree char *said = run_with_mount(
        BUILD_ON_MOUNT
        "mkdir out; cd mnt; HOME=$top/out start $RANKLE run -- ./chain 2>$top/said; cd ..; hang; "
        "kill -SEGV $(cut -d' ' -f2 ready); wait $job || cat said; ls out/*/report.json");
    assert_matches(said, "(?s)SIGSEGV.*did\\s+not\\s+answer.*the report is in \\S+/out/rankle-");
}

// A file server that is merely busy costs a crash's report nothing.
static void test_crash_with_slow_server(void)
{
    if (suite_has_fuse()) {
        g_free(run_with_mount(BUILD_FROM_MOUNT "start $RANKLE run --dir out -- ./chain; hang; "
                                               "kill -SEGV $(cut -d' ' -f2 ready); sleep 2; "
                                               "rm hung; wait $job || true"));
        assert_jq_matches("out/report.json", FUNCTIONS, "main chain_enter");
        assert_jq_matches("out/report.json", NOTES, "^(?!.*answer)");
    }
}

// The job is launched although the folder for its report stalls for longer than one deadline.
static void test_launch_with_slow_server(void)
{
    if (suite_has_fuse()) {
        g_autofree char *said =
            run_with_mount("mkdir real/sub; hang; (sleep 7; rm hung) & "
                           "$RANKLE run --dir mnt/sub/../../out -- echo launched");
        g_assert_cmpstr(said, ==, "launched\n");
    }
}

static void test_doctor(void)
{
    if (!suite_has_fuse()) {
        return;
    }
    g_free(run_with_mount(BUILD_FROM_MOUNT "hang; $RANKLE doctor chain --format json -o " LOOK
                                           " || true"));
    assert_jq_matches(LOOK, "[.findings[] | .kind, .message] | join(\" \")",
                      "^unread-files .*mnt/\\w+\\.[ch] and other .*" HUNG "5 s\\.$");
}

static void test_named_file(gconstpointer command)
{
    if (!suite_has_fuse()) {
        return;
    }
    g_autofree char *script =
        g_strdup_printf("hang; ! $RANKLE %s mnt/file 2>&1", (const char *)command);
    g_autofree char *said = run_with_mount(script);
    assert_matches(said, "cannot read mnt/file: " HUNG);
}

static void test_ldd(void)
{
    shell_ok("mkdir -p bin; printf '#!/bin/sh\\nsleep 1000\\n' >bin/ldd; chmod +x bin/ldd; "
             "gcc -g -o chain " CHAIN_SOURCES "; "
             "PATH=$PWD/bin:$PATH $RANKLE doctor chain --format json -o " LOOK " || true");
    assert_jq_matches(LOOK, "[.findings[] | .kind, .message] | join(\" \")",
                      "^unread-files .*ldd did not answer within 5 s");
}

static void test_check(void)
{
    if (!suite_has_fuse()) {
        return;
    }
    g_free(run_with_mount(
        "echo 'int main(void) { int *p = __builtin_malloc(4); return p[1]; }' >real/chain.c; "
        "gcc -g -fsanitize=address -o chain $PWD/mnt/chain.c; mkdir -p bin; "
        "printf '#!/bin/sh\\nsleep 1000\\n' >bin/ldd; chmod +x bin/ldd; hang; "
        "PATH=$PWD/bin:$PATH $RANKLE check --tool asan --dir out -- ./chain || true; "
        "$RANKLE show out/logs --format json -o " LOOK));
    for (const char **file = (const char *[]){"out/report.json", LOOK, NULL}; *file; file++) {
        assert_jq(*file, "[.findings[].kind]", "[\"heap-buffer-overflow\"]");
        assert_jq_matches(*file, NOTES, "chain.c could not be read: " HUNG);
    }
}

static void test_debug_without_sources(void)
{
    if (!suite_has_fuse()) {
        return;
    }
    g_autofree char *said =
        run_with_mount(BUILD_FROM_MOUNT "start ./chain; cd mnt; hang; "
                                        "$RANKLE debug $job --batch -ex where -ex 'break "
                                        "chain_body.c:hidden_step' -ex up -ex list 2>&1 || true");
    assert_matches(
        said,
        "(?s)mnt/\\w+\\.c is on a file system that does not answer.*hidden_step.*Breakpoint 1");
}

static void test_debug_refuses(gconstpointer start)
{
    if (!suite_has_fuse()) {
        return;
    }
    g_autofree char *script = g_strconcat(
        start,
        "; unset LD_LIBRARY_PATH; hang; $RANKLE debug $job --batch -ex where 2>&1 || true; "
        "grep -E '^(State|TracerPid)' /proc/$job/status",
        NULL);
    g_autofree char *said = run_with_mount(script);
    assert_matches(said, "(?s)gdb would hang.*file system .*answer.*State:\\sS .*TracerPid:\\s0");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/sources", test_sources);
    if (g_test_slow()) {
        g_test_add_func("/program", test_program);
        g_test_add_func("/library", test_library);
        g_test_add_func("/debug-file", test_debug_file);
        g_test_add_func("/comes-and-goes", test_comes_and_goes);
        g_test_add_func("/crash-in-hung-folder", test_crash_in_hung_folder);
        g_test_add_func("/slow-server/crash", test_crash_with_slow_server);
        g_test_add_func("/slow-server/launch", test_launch_with_slow_server);
        g_test_add_func("/doctor", test_doctor);
        g_test_add_data_func("/named-file/show", "show", test_named_file);
        g_test_add_func("/ldd", test_ldd);
        g_test_add_func("/check", test_check);
        g_test_add_func("/debug/sources", test_debug_without_sources);
        g_test_add_data_func("/debug/library", BUILD_LIBRARY_ON_MOUNT "start ./chain",
                             test_debug_refuses);
        g_test_add_data_func("/debug/debug-file", BUILD_WITH_DEBUG_FILE "start ./chain",
                             test_debug_refuses);
    }
    return suite_run();
}
