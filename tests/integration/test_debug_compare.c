// Comparing at the prompt: each type, decompositions and assertion scripts.
#include "support/gpu.h"
#include "support/steer.h"

#include <string.h>

// With no job named at the start, Rankle would look for one.
static Job *start_with(const char *launch)
{
    Job *session = steer_start("-ex '%s'", launch);
    job_await_output(session, "\n", 1);
    return session;
}

static Job *start_values(void)
{
    shell_ok("c++ -g \"$FIXTURES/compared.cpp\" -o cpp && gfortran -g \"$FIXTURES/compared.f90\" "
             "-o fortran");
    Job *session = start_with("launch $a ./cpp other");
    assert_steer(session, "At the start", "launch $b ./cpp");
    assert_steer(session, "At the start", "launch $f ./fortran");
    static const char *const apps[][2] = {
        {"a", "compared.cpp"}, {"b", "compared.cpp"}, {"f", "compared.f90"}};
    for (size_t i = 0; i < G_N_ELEMENTS(apps); i++) {
        g_free(steer(session, "focus $%s", apps[i][0]));
        g_free(steer(session, "break %s", place(apps[i][1], "values")));
        assert_steer(session, "at: values", "continue");
    }
    return session;
}

static void test_types(void)
{
    static const char *const differing[][2] = {
        {"big", "is 1152921504606846977 in rank 0, against 1152921504606846976"},
        {"big + 1", "is 1152921504606846978"},
        {"nearly", "is 1.000000001 in rank 0, against 1; the error is 1e-09"},
        {"unknown", "is nan"},
        {"word", "is \"café.*against \"cafe\""},
        {"text", "aab\" in rank 0, against …\"a+c\""},
        {"table", "\\[1\\]\\[1\\] of table is 6 .* 2 of 6 elements differ; the largest error is 2"},
        {"vector", "\\[2\\] of vector is 3.5"},
        {"pointer[1]@2", "\\[2\\] of .* is 3.5"},
        {"vector[2..2]", "\\[2\\] of .* is 3.5"},
        {"bodies", "\\[1\\].spin\\[2\\] of bodies is 7"},
        {"pair", "\\[1\\] of pair is -1"},
        {"wave", "wave.im is 3"},
        {"point", "point.y is 3"},
        {"flags", "flags.high is 3"},
        {"flags.wide", "\\[127\\] of flags.wide is 1"},
        {"flags.high", "is 3 in rank 0, against 2"},
        {"large + 1", "is 2147483650"},
    };
    static const char *const others[][2] = {
        {"$b::real == $b::narrow", "Equal.*\n.*two precisions"},
        {"$a::empty == $b::empty", "Equal: 0 elements"},
        {"$a::unknown == $a::unknown", "Equal"},
        {"$a::link == $b::link", "Equal.*\n.*field .next of link is not compared"},
        {"$a::flags.low == $b::flags.low", "Equal"},
        {"$f::point == $b::point", "Equal"},
        {"$f::wave == $b::wave", "Equal"},
        {"$f::word == $b::word", "Equal"},
        {"$f::table == $a::table", "\\(2,2\\) of table is 5 in rank 0, against 6; 2 of 6"},
        {"$f::stored == $a::table", "\\(2,2\\) of stored is 5 in rank 0, against 6; 2 of 6"},
        {"$f::vector == $a::vector", "\\(1\\) of vector is 2.5 in rank 0, against 3.5; 1 of 3"},
        {"$f::table(2:2,2:3) == $f::table(1:1,1:2)", "\\(2,2\\) of table"},
        {"$f::strided == $a::vector", "\\(3\\) of strided is 2.5 in rank 0, against 3.5; 1 of 3"},
        {"$f::unset == $a::vector", "^!.*not allocated"},
        {"$a::longer == $b::longer", "^!.*double\\[4\\] in rank 0, against double\\[3\\]"},
        {"$a::point == $b::real", "^!.*struct Point in rank 0, against double"},
        {"$a::pointer == $b::pointer", "^!.*write p\\[0\\]@n"},
        {"$a::null[0]@2 == $b::null[0]@2", "^!.*its pointer is null"},
        {"$a::pointer[0]@99999999 == $b::pointer[0]@99999999", "^!.*is its length right"},
        {"$a::map == $b::map", "^!.*cannot compare the type class std::map"},
        {"$a::real != $b::real", "^!.*write: compare"},
        {"$a::real", "^!.*write: compare"},
    };
    g_autoptr(Job) session = start_values();
    for (size_t i = 0; i < G_N_ELEMENTS(differing); i++) {
        assert_steer(session, differing[i][1], "compare $a::%1$s == $b::%1$s", differing[i][0]);
        assert_steer(session, "Equal", "compare $b::%1$s == $b::%1$s", differing[i][0]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        assert_steer(session, others[i][1], "compare %s", others[i][0]);
    }
    assert_reply(session, "", "set error 1e-8");
    assert_steer(session, "Equal", "compare $a::nearly == $b::nearly");
    assert_steer(session, "Different", "compare $a::unknown == $b::unknown");
}

static void test_script(void)
{
    shell_ok("cc -g \"$FIXTURES/heat.c\" -o serial && mpicc.openmpi -g -DWITH_MPI "
             "\"$FIXTURES/heat.c\" -o mpi");
    const char *line = strchr(place("heat.c", "step"), ':') + 1;
    g_autoptr(Job) session = start_with("launch $new mpirun.openmpi -n 4 ./mpi halo");
    g_free(steer(session, "launch $old ./serial"));
    static const char *const lines[] = {"decomposition $d",
                                        "dimension 26,12",
                                        "distribute block,*",
                                        "proc_grid 4,*",
                                        "end",
                                        "decomposition $inner block+1,10+1",
                                        "build $s"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        assert_reply(session, "", "%s", lines[i]);
    }
    assert_steer(session, "^!.*write: assert", "assert $new::step == $old::step");
    assert_reply(session, "", "assert $new::step@\"heat.c\":%1$s == $old::step@\"heat.c\":%1$s",
                 line);
    assert_reply(session, "",
                 "assert $d{$new::u[1]@n@\"heat.c\":%1$s} == $old::u[1]@n@\"heat.c\":%1$s", line);
    assert_reply(session, "", "end");
    assert_steer(session, "^new\\[1\\] Different: at visit 6 .*\\[7\\]\\[4\\]", "start $s");
    assert_steer(session, "1  step .* 6 passed, 0 failed\n.* 5 passed, 1 failed", "info script $s");
    assert_reply(session, "new[1] 0.25", "print $new{1}::u[1][4]");
    assert_reply(session, "old[0] 6", "print $old::step");
    assert_steer(session, "Different: element \\[7\\]\\[3\\]",
                 "compare $inner{$new::u[0]@n+2} == $old::u[0]@n+2");
    assert_steer(session, "^new\\[1-3\\] Different: rank is 1", "compare $new::rank == $old::rank");
    assert_steer(session, "Different: at visit 7 ", "start $s");
}

// `ptype` prints the same first 4 KiB for both types.
static void test_long_types(void)
{
    g_autoptr(GString) members = g_string_new(NULL);
    for (int i = 0; i < 20; i++) {
        g_string_append_printf(members, "int member%0250d; ", i);
    }
    g_autofree char *source =
        g_strdup_printf("struct { %1$s } shorter;\n"
                        "struct { %1$s int last; } one, other = {.last = 1};\n"
                        "int main(void) { return 0; }\n",
                        members->str);
    g_assert_true(g_file_set_contents("long.c", source, -1, NULL));
    shell_ok("cc -g long.c -o long");
    g_autoptr(Job) session = start_with("launch $a ./long");
    assert_steer(session, "Equal", "compare $a::shorter == $a::shorter");
    assert_steer(session, "Different: .*last", "compare $a::one == $a::other");
}

static void test_device(void)
{
    gpu_write_dump("G", "memory", "dump");
    g_autoptr(Job) session = steer_start("--debugger " TOOLS "/cuda-gdb/bin/cuda-gdb dump");
    assert_steer(session, "smooth", "gpu thread 22");
    assert_steer(session, "Equal: 3 elements", "compare $all::window == $all::window");
    assert_steer(session, "\\[0\\] of window is 22 in rank 0, against 0.25; 3 of 3",
                 "compare $all::window == $all::weights");
    assert_steer(session, "is 790 in rank 0, against 22",
                 "compare $all::tile[22]@3 == $all::window");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/types", test_types);
    g_test_add_func("/long-types", test_long_types);
    g_test_add_func("/script", test_script);
    if (g_test_slow()) {
        g_test_add_func("/cuda-gdb/synthetic", test_device);
    }
    return suite_run();
}
