/* Python's frames equal faulthandler's, and stand in their true place among the native ones. */
#include "support/look.h"
#include "support/python.h"

#define PYTHON_STACKS                                                                              \
    "[.stacks[] | [.frames[] | select(.language == \"python\") | "                                 \
    "\"\\(.file):\\(.line) \\(.function)\"] | select(last // \"\" | endswith(\" park\"))] | sort"

#define ORDER_IN_SORTER                                                                            \
    ".stacks[].frames | map(.function // \"\" | select(test(\"^(through_c|ffi_call|(__GI_)?_*"     \
    "qsort_r|compare|park)$\")) | sub(\".*qsort.*\"; \"qsort\")) | select(first == "               \
    "\"through_c\") "                                                                              \
    "| join(\" \")"

static void assert_like_faulthandler(void)
{
    g_autofree char *expected = jq("expected.json", "sort");
    assert_jq("expected.json", "length", "4");
    assert_jq(LOOK, PYTHON_STACKS, expected);
    assert_jq(LOOK, "[.stacks[].note // empty]", "[]");
    assert_jq(LOOK, ORDER_IN_SORTER, "through_c ffi_call qsort compare park");
    assert_jq(LOOK, "[.stacks[] | select(any(.frames[]; .function == \"park\")) | .thread] | sort",
              "[\"deep\",\"keyed\",\"main\",\"sorter of two numbers ü\"]");
}

static Job *start(const char *python)
{
    return parked(job_start("exec %s \"$FIXTURES/python_frames.py\"", python), 1);
}

static void check_frames(const char *python)
{
    g_autoptr(Job) job = start(python);
    look(job, "");
    assert_like_faulthandler();
    g_autofree char *text = shell_output("\"$RANKLE\" show " LOOK " | sed 's/^[ │├└─↳]*//' | "
                                         "grep -A4 '^<module>' | cut -d' ' -f1 | xargs");
    assert_matches(text, "^<module> produce __init__ half ");
    release(job);
}

static void test_frames(const char *python, G_GNUC_UNUSED const void *data)
{
    check_frames(python);
}

static void test_core(const char *python, G_GNUC_UNUSED const void *data)
{
    g_autoptr(Job) job = start(python);
    shell_ok("gcore -o core %d && \"$RANKLE\" stacks core.%d --format json -o " LOOK
             " && rm core.*",
             job->pid, job->pid);
    assert_like_faulthandler();
    release(job);
}

// Without its name and its symbol table; then up to 3.12, without any sign of where its state is.
static void test_disguised(const char *python, G_GNUC_UNUSED const void *data)
{
    shell_ok("rm -rf bin lib && mkdir bin && real=$(realpath %s) && "
             "ln -s \"${real%%/*}/../lib\" lib && strip -o bin/app \"$real\"",
             python);
    g_autoptr(Job) job = start("bin/app");
    look(job, "");
    g_autofree char *expected = jq("expected.json", "sort");
    assert_jq(LOOK, PYTHON_STACKS, expected);
    shell_ok("gcore -o core %d && { grep -q xdebugpy bin/app || "
             "sed -i 's/PyRuntime\\x00/PyRuntimx\\x00/g' bin/app; } && "
             "\"$RANKLE\" stacks core.* --format json -o " LOOK " && rm core.*",
             job->pid);
    assert_jq(LOOK, PYTHON_STACKS, expected);
    release(job);
}

static void test_embedded(gconstpointer link)
{
    shell_ok(
        "cc -g -O1 $(pkg-config --cflags python3-embed) \"$FIXTURES/python_host.c\" -o host %s",
        (const char *)link);
    g_autoptr(Job) job = start("./host");
    look(job, "");
    assert_like_faulthandler();
    g_autofree char *text = shell_output("\"$RANKLE\" show " LOOK " --format folded");
    assert_matches(text, "^main;run_script;<module>;((list|gen)_\\w+;)*produce;__init__;half;");
    release(job);
}

static void test_in_namespace(void)
{
    g_autoptr(Job) job = start("unshare -Urpf --mount-proc " DEBIAN_PYTHON);
    shell_ok("\"$RANKLE\" stacks $(pgrep -P %d) --format json -o " LOOK, job->pid);
    assert_like_faulthandler();
    release(job);
}

static Job *start_values(const char *python, const char *arguments)
{
    return parked(job_start("exec %s \"$FIXTURES/python_values.py\" %s", python, arguments), 1);
}

static void test_locals(const char *python, G_GNUC_UNUSED const void *data)
{
    g_autoptr(Job) job = start_values(python, "");
    look(job, "--locals");
    assert_jq(
        LOOK,
        "[.stacks[].frames[].locals // empty | to_entries[] | \"\\(.key)=\\(.value)\"] | sort "
        "| join(\" \")",
        "hostile='\\x1b[2J\\x0a' large=4611686018427387904 "
        "long='xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx…' lost=nan "
        "many=[0, 1, 2, 3, … 1000 in all] name='café' negative=-1099511627776 nothing=None "
        "rank=0 rate=0.1 shape=(2, 3) shared='cell' small=7 step=1042 whole=3.0 wide='测😀' "
        "yes=True zero=0");
    look(job, "");
    assert_jq(LOOK, "[.stacks[].frames[].locals // empty]", "[]");
    release(job);
}

static void test_hot_code(const char *python, G_GNUC_UNUSED const void *data)
{
    g_autoptr(Job) job = start_values(python, "hot");
    look(job, "");
    assert_jq(LOOK, "[.stacks[].frames[] | select(.language == \"python\") | .source][1:]",
              "[\"Built(turn == 199)\",\"values(0)\",\"os.read(0, 1)\"]");
    release(job);
}

static void test_odd_value(void)
{
    g_autoptr(Job) job = job_start("mpirun.mpich -n 5 sh -c 'tail -f /dev/null | " DEBIAN_PYTHON
                                   " \"$FIXTURES/python_values.py\"'");
    job_await_output(job, "ready", 5);
    g_autofree char *text = shell_output("\"$RANKLE\" stacks %d --locals", job->pid);
    assert_matches(text, "<module> .*\n.* step=1041 \\[2\\]  step=1042 \\[0-1,3-4\\]\n"
                         ".* rank=0 \\[0\\]  rank=1 \\[1\\]  \\(2 more\\)  rank=4 \\[4\\]$");
}

static void test_deep(void)
{
    g_autoptr(Job) job = start_values(DEBIAN_PYTHON, "deep");
    look(job, "--locals");
    assert_jq(LOOK, "[.stacks[].frames[] | select(.function == \"deep\") | .repeats // 1] | add",
              "100001");
    release(job);
}

static void test_old_version(void)
{
    g_autoptr(Job) job = start_values(DEBIAN_PYTHON, "pose-as 7");
    look(job, "");
    assert_jq_matches(LOOK, NOTES, "not this build of 3.7, so Python's frames are missing$");
    g_autofree char *text = shell_output("\"$RANKLE\" show " LOOK);
    assert_contains(text, "_PyEval_EvalFrameDefault");
    release(job);
}

static void test_future_version(void)
{
    g_autoptr(Job) job = start_values(TOOLS "/python3.15/bin/python", "pose-as 40");
    look(job, "");
    assert_jq_matches(LOOK, NOTES, "not this build of 3.40, so Python's frames may be wrong$");
    assert_jq(LOOK, "[.stacks[].frames[] | select(.language == \"python\") | .function]",
              "[\"<module>\",\"pose_as\",\"values\"]");
    release(job);
}

static void test_changing_heap(const char *python, G_GNUC_UNUSED const void *data)
{
    g_autoptr(Job) job = job_start("exec %s \"$FIXTURES/python_values.py\" churn", python);
    job_await_output(job, "ready", 1);
    look(job, "--locals --samples 40 --interval 1ms");
    assert_jq(LOOK, "any(.stacks[].frames[]; .function == \"churn\")", "true");
}

static void test_damaged_heap(const char *python, G_GNUC_UNUSED const void *data)
{
    shell_ok("[ -e libdamage.so ] || cc -shared -fPIC \"$FIXTURES/damage.c\" -o libdamage.so");
    for (int seed = 0; seed < 8; seed++) {
        g_autoptr(Job) job = job_start("exec %s \"$FIXTURES/python_values.py\" damage %d", python,
                                       g_test_rand_int_range(0, 1000000));
        job_await_output(job, "damaged", 1);
        look(job, "--locals");
        assert_jq(LOOK, "any(.stacks[].frames[]; .module == \"libdamage.so\")", "true");
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    python_test_add("frames", test_frames, NULL);
    python_test_add("core", test_core, NULL);
    python_test_add("hot-code", test_hot_code, NULL);
    python_test_add("locals", test_locals, NULL);
    python_test_add("changing-heap", test_changing_heap, NULL);
    python_test_add("damaged-heap", test_damaged_heap, NULL);
    g_test_add_data_func("/embedded/shared", "$(pkg-config --libs python3-embed)", test_embedded);
    g_test_add_data_func(
        "/embedded/static",
        "-no-pie -rdynamic -l:libpython$(pkg-config --modversion python3).a -lm -lz -lexpat",
        test_embedded);
    g_test_add_func("/in-namespace", test_in_namespace);
    g_test_add_func("/odd-value", test_odd_value);
    g_test_add_func("/deep", test_deep);
    g_test_add_func("/old-version", test_old_version);
    if (g_test_slow()) {
        python_test_add("disguised", test_disguised, NULL);
        g_test_add_func("/future-version", test_future_version);
    }
    return suite_run();
}
