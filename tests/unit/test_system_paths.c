#include "common/base/system_paths.h"

#include <glib.h>
#include <regex.h>

static void test_libraries(void)
{
    static const struct {
        const char *path;
        bool is_system;
    } cases[] = {
        {"/lib/x86_64-linux-gnu/libc.so.6", true},
        {"/lib64/ld-linux-x86-64.so.2", true},
        {"/usr/lib/libz.so", true},
        {"/usr/lib64/openmpi/lib/libmpi.so", true},
        {"/libs/libmine.so", false},
        {"/lib6/libmine.so", false},
        {"/usr/libraries/libmine.so", false},
        {"/usr/local/lib/libmine.so", false},
        {"/users/ada/lib/libmine.so", false},
        {"/lustre/lib/libmine.so", false},
        {"./lib/libmine.so", false},
    };
    g_autofree char *pattern = rk_user_library_regex();
    regex_t regex;
    g_assert_cmpint(regcomp(&regex, pattern, REG_NOSUB), ==, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_cmpint(rk_path_is_system_library(cases[i].path), ==, cases[i].is_system);
        g_assert_cmpint(regexec(&regex, cases[i].path, 0, NULL, 0) == 0, ==, !cases[i].is_system);
    }
    regfree(&regex);
}

static void test_loaders(void)
{
    g_assert_true(rk_path_is_loader("/lib64/ld-linux-x86-64.so.2"));
    g_assert_true(rk_path_is_loader("/lib64/ld-2.28.so"));
    g_assert_true(rk_path_is_loader("ld-musl-x86_64.so.1"));
    g_assert_false(rk_path_is_loader("/home/ada/ld-solver"));
    g_assert_false(rk_path_is_loader(NULL));
}

static void test_programs(void)
{
    g_assert_true(rk_path_is_system_program("/bin/sh"));
    g_assert_true(rk_path_is_system_program("/usr/libexec/gcc/cc1"));
    g_assert_false(rk_path_is_system_program("/usr/local/bin/solver"));
    g_assert_false(rk_path_is_system_program("/home/ada/bin/solver"));
}

static void test_sources(void)
{
    g_assert_true(rk_path_is_system_header("/usr/include/stdio.h"));
    g_assert_true(rk_path_is_system_header("/usr/lib/llvm-15/include/omp.h"));
    g_assert_true(rk_path_is_system_header("/opt/gcc/13/include/c++/13/vector"));
    g_assert_false(rk_path_is_system_header("/usr/src/app/solve.c"));
    g_assert_false(rk_path_is_system_header(NULL));
    g_assert_true(rk_path_is_installed_source("/usr/local/cuda/include/cuda.h"));
    g_assert_false(rk_path_is_installed_source("/home/ada/usr/solve.c"));
}

static void test_python_modules(void)
{
    g_assert_true(rk_path_is_python_stdlib_module("/opt/lib/python3.12/lib-dynload/_ctypes.so"));
    g_assert_false(rk_path_is_python_stdlib_module("/opt/lib/python3.12/site-packages/mine.so"));
    g_assert_true(rk_path_is_in_python_package("/opt/lib/python3.12/site-packages/mine.so"));
    g_assert_true(rk_path_is_in_python_package("/usr/lib/python3/dist-packages/numpy/core.py"));
    g_assert_false(rk_path_is_in_python_package("/home/ada/my-packages/solve.c"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/system-paths/libraries", test_libraries);
    g_test_add_func("/system-paths/programs", test_programs);
    g_test_add_func("/system-paths/sources", test_sources);
    g_test_add_func("/system-paths/python-modules", test_python_modules);
    g_test_add_func("/loaders", test_loaders);
    return g_test_run();
}
