/* The frames that `rankle stacks` finds, by language, compiler and kind of stack, against gdb's. */
#include "support/look.h"

typedef struct {
    const char *sources;
    const char *calls; // A regular expression, since compilers name a lambda as they please.
    const char *language;
} Program;

static const Program c = {"$FIXTURES/chain_main.c $FIXTURES/chain_body.c", "^" CHAIN "$", "c"};
static const Program cxx = {
    "$FIXTURES/chain_classes.cpp",
    "^main > solver::relax > solver::repeat<.*> > solver::relax::(\\{lambda.*\\}|\\$_0)::operator"
    "\\(\\) > solver::Grid<double, 3>::Grid > solver::Grid<double, 3>::operator\\(\\) > "
    "\\(anonymous namespace\\)::unnamed_space > park$",
    "c++"};
static const Program fortran = {"$FIXTURES/chain_modules.f90",
                                "^main > diffuse > heat::relax > heat::sweep > wait_here > park$",
                                "fortran"};

typedef struct {
    const char *name;
    const Program *program;
    const char *compiler;
    bool slow;
} Build;

static const Build builds[] = {
    {"c/gcc-O0", &c, "gcc -O0"},
    {"c/gcc-O2", &c, "gcc -O2"},
    {"c/clang-O2-lld", &c, "clang -O2 -fuse-ld=lld"},
    {"c++/gcc-O0", &cxx, "g++ -O0"},
    {"c++/gcc-O2", &cxx, "g++ -O2"},
    {"fortran/O0", &fortran, "gfortran -O0"},
    {"fortran/O2", &fortran, "gfortran -O2"},
    {"c/clang-O0", &c, "clang -O0", true},
    {"c/gcc-no-pie", &c, "gcc -O2 -no-pie", true},
    {"c/gcc-static", &c, "gcc -O2 -static", true},
    {"c/gcc-static-pie", &c, "gcc -O2 -static-pie", true},
    {"c/gcc-lto", &c, "gcc -O2 -flto", true},
    {"c/gcc-gold", &c, "gcc -O2 -fuse-ld=gold", true},
    {"c/gcc-dwarf-2", &c, "gcc -O2 -gdwarf-2", true},
    {"c/gcc-dwarf-4", &c, "gcc -O2 -gdwarf-4", true},
    {"c/gcc-debug-frame", &c, "gcc -O2 -fno-asynchronous-unwind-tables", true},
    {"c/gcc-no-build-id", &c, "gcc -O2 -Wl,--build-id=none", true},
    {"c/clang-sections", &c, "clang -O2 -ffunction-sections -fuse-ld=lld -Wl,--gc-sections", true},
    {"c++/gcc-lto", &cxx, "g++ -O2 -flto", true},
    {"c++/gcc-type-units", &cxx, "g++ -O2 -fdebug-types-section", true},
    {"c++/gcc-split", &cxx, "g++ -O2 -gsplit-dwarf", true},
    {"c++/clang-O2", &cxx, "clang++ -O2", true},
    {"c++/clang-O0-lld", &cxx, "clang++ -O0 -fuse-ld=lld", true},
    {"c++/clang-split", &cxx, "clang++ -O2 -gsplit-dwarf", true},
    {"fortran/static", &fortran, "gfortran -O2 -static", true},
    {"fortran/lto", &fortran, "gfortran -O3 -flto", true},
};

// Compares every frame's line, the C library's too, in gdb's @thread and the stack of that number.
static void assert_lines_agree_with_gdb(const Job *job, int thread)
{
    shell_ok("gdb -nx -batch -p %d -ex 'set backtrace past-main' -ex 'set width 0' "
             "-ex 'set print frame-arguments none' -ex 'thread apply %d bt' "
             "| grep '^#' | tac >gdb.txt",
             job->pid, thread);
    g_autofree char *lines =
        shell_output("sed -nE 's|.* at (.*/)?([^/]+:[0-9]+)$|\\2|p' gdb.txt | paste -sd ' '");
    assert_contains(lines, thread == 1 ? "park.c:" : "odd_states.c:");
    g_autofree char *filter = g_strdup_printf(
        ".stacks[%d].frames | map(select(.line) | \"\\(.file | sub(\".*/\"; \"\")):\\(.line)\")"
        "| join(\" \")",
        thread - 1);
    assert_jq(LOOK, filter, g_strchomp(lines));
}

// The first thread's lines; and with @names, the fixtures' functions.
static void assert_agrees_with_gdb(const Job *job, bool names)
{
    assert_lines_agree_with_gdb(job, 1);
    if (names) {
        g_autofree char *calls = shell_output(
            "sed -nE 's/^#[0-9]+ +(0x[0-9a-f]+ in )?//; s/^(<signal.*)/\\1 > /p; "
            "s|^(\\w+) .*/fixtures/.*|\\1 > |p' gdb.txt | tr -d '\\n' | sed 's/ > $//'");
        assert_calls(calls);
    }
}

static void test_build(gconstpointer data)
{
    const Build *build = data;
    shell_ok("gcc -g -O2 -c $FIXTURES/park.c && %s -g -o chain %s park.o", build->compiler,
             build->program->sources);
    g_autoptr(Job) job = parked(job_start("./chain"), 1);
    look(job, "");
    assert_jq_matches(LOOK, "(" CALLS_OF(".stacks[]") ") + (" NOTES ")", build->program->calls);
    assert_jq(LOOK,
              "[.stacks[0].frames[] | select(.file // \"\" | contains(\"/chain_\")) | .language]"
              "| unique | join(\" \")",
              build->program->language);
    if (build->program == &c) {
        assert_jq(LOOK,
                  "[.stacks[0].frames[] | select(.inlined and .source) | .source] | join(\" \")",
                  "int result = inlined_inner(); int result = hidden_step();");
    }
    assert_agrees_with_gdb(job, build->program == &c);
    release(job);
}

static void test_other_threads(void)
{
    build_once("odd_states");
    g_autoptr(Job) job = parked(job_start("./odd_states few-threads"), 1);
    look(job, "");
    assert_jq(LOOK, ".stacks | map([.thread, .threads])", "[[\"main\",1],[\"worker\",8]]");
    assert_lines_agree_with_gdb(job, 2);
    release(job);
}

// Without DWARF, names come from the linker's symbols.
static void test_mangled_names(void)
{
    shell_ok("gcc -c $FIXTURES/park.c && g++ -o cxx %s park.o && gfortran -o fortran %s park.o",
             cxx.sources, fortran.sources);
    g_autoptr(Job) cxx_job = parked(job_start("./cxx"), 1);
    look(cxx_job, "");
    assert_jq_matches(LOOK, NAMES_IN("cxx"), cxx.calls);
    assert_jq_matches(LOOK, NOTES, "^cxx has no line tables; build it with -g");
    release(cxx_job);

    g_autoptr(Job) fortran_job = parked(job_start("./fortran"), 1);
    look(fortran_job, "");
    assert_jq(LOOK, NAMES_IN("fortran"), "main > MAIN__ > heat::relax > sweep > wait_here > park");
    release(fortran_job);
}

#define REGION "\\._omp_fn\\.\\d"

static void test_fortran_regions(gconstpointer flags)
{
    shell_ok("gcc -c $FIXTURES/park.c && gfortran -fopenmp %s -o regions $FIXTURES/regions.f90 "
             "park.o",
             (const char *)flags);
    g_autoptr(Job) job = parked(job_start("./regions"), 1);
    look(job, "");
    assert_jq_matches(LOOK, NAMES_IN("regions"),
                      " > heat::relax > heat::relax" REGION " > wait_here > wait_here" REGION
                      " > park$");
    if (*(const char *)flags) {
        assert_jq_matches(LOOK, NAMES_IN("regions"), "^main > diffuse > diffuse" REGION " > heat");
    }
    release(job);
}

typedef struct {
    const char *scenario, *calls;
    const char *filter, *expected; // What else must hold.
    bool like_gdb;
} Shape;

#define HANDLED " > <signal handler called> > handler > park"
#define INTERRUPTED ".stacks[0].frames | .[(map(.signal) | index(true)) - 1]"

static const Shape shapes[] = {
    {"handler", "main > in_handler > fault" HANDLED, INTERRUPTED ".source",
     "return *(int *)nowhere;", true},
    {"alternate", "main > on_alternate_stack > fault" HANDLED, INTERRUPTED ".function", "fault",
     true},
    {"vdso", "main > in_vdso" HANDLED, INTERRUPTED ".module", "[vdso]", true},
    {"wild-call", "main > wild_call" HANDLED, INTERRUPTED ".address", "0x8"},
    {"huge-frame", "main > huge_frame > park", ".stacks[0].frames[0].function", "_start"},
    {"deep", "main > deep > descend > park",
     "[.stacks[0].frames[] | select(.function == \"descend\") | .repeats]", "[100000]"},
    {"generated", "main > generated > park",
     "[.stacks[0].frames[] | select(.source) | .guessed == true]", "[true,true,false]"},
    {"coroutine", "coroutine > park", ".stacks[0].frames | length < 6", "true"},
};

static Job *look_at_shape(const char *scenario)
{
    build_once("odd_stacks");
    Job *job = parked(job_start("./odd_stacks %s", scenario), 1);
    look(job, "");
    return job;
}

static void test_shape(gconstpointer data)
{
    const Shape *shape = data;
    g_autoptr(Job) job = look_at_shape(shape->scenario);
    assert_calls(shape->calls);
    assert_jq(LOOK, shape->filter, shape->expected);
    if (shape->like_gdb) {
        assert_agrees_with_gdb(job, true);
    }
    release(job);
}

static void test_irregular_recursion(void)
{
    g_autoptr(Job) job = look_at_shape("irregular");
    assert_jq_matches(LOOK, CALLS_OF(".stacks[0]"), "^main > irregular( > wander){9,999} > park$");
    assert_jq(LOOK,
              "[.stacks[0].frames[] | select(.function == \"wander\" or .omitted) | .omitted // "
              "1 + ((.repeats // 1) - 1) * (.period // 0)] | add",
              "100000");
    release(job);
}

static void test_corrupt_stack(gconstpointer scenario)
{
    g_autoptr(Job) job = look_at_shape(scenario);
    assert_jq_matches(LOOK, CALLS_OF(".stacks[0]"), "^(smashed|(looped > )+close_loop) > park$");
    assert_jq(LOOK, ".stacks[0] | [.note, (.frames | length < 8)]",
              "[\"its callers are unknown: the stack is corrupt\",true]");
    release(job);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autofree char *path = g_strconcat("/frames/", builds[i].name, NULL);
        if (g_test_slow() || !builds[i].slow) {
            g_test_add_data_func(path, &builds[i], test_build);
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        g_autofree char *path = g_strconcat("/frames/shape/", shapes[i].scenario, NULL);
        g_test_add_data_func(path, &shapes[i], test_shape);
    }
    g_test_add_func("/frames/shape/irregular", test_irregular_recursion);
    g_test_add_data_func("/frames/shape/smashed", "smashed", test_corrupt_stack);
    g_test_add_data_func("/frames/shape/looped", "looped", test_corrupt_stack);
    g_test_add_func("/frames/other-threads", test_other_threads);
    g_test_add_func("/frames/mangled-names", test_mangled_names);
    g_test_add_data_func("/frames/fortran-regions/O0", "-g", test_fortran_regions);
    g_test_add_data_func("/frames/fortran-regions/O2", "-g -O2", test_fortran_regions);
    g_test_add_data_func("/frames/fortran-regions/symbols", "", test_fortran_regions);
    return suite_run();
}
