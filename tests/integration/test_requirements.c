/* CMake and the scripts name all that a machine lacks to build Rankle, and the remedy. */
#include "support/shell.h"

// Returns the error, on one line.
static char *configure(const char *environment)
{
    return shell_output(
        "rm -rf b; ! %s cmake -S \"$TESTS/..\" -B b >out 2>err && tr -s ' \\n' ' ' <err",
        environment);
}

static void test_old_machine(void)
{
    shell_ok("mkdir pc old && for m in glib-2.0=2.56.4 libedit=3.1; do "
             "printf 'Name: x\\nDescription: x\\nVersion: %%s\\n' ${m#*=} >pc/${m%%=*}.pc; done && "
             "printf '#include_next <features.h>\\n#undef __GLIBC_MINOR__\\n"
             "#define __GLIBC_MINOR__ 17\\n' >old/features.h");
    g_autofree char *error = configure("PKG_CONFIG_LIBDIR=$PWD/pc PKG_CONFIG_PATH= CC=gcc "
                                       "CFLAGS=\"-I$PWD/old -U__GNUC__ -D__GNUC__=7\"");
    assert_matches(error, "GCC or Clang, version 8 or later; \\S+ is GNU 7\\.");
    assert_contains(error, "glibc 2.28 or later");
    assert_contains(error, "GLib 2.68 or later; this machine has 2.56.4");
    assert_contains(error, "ZeroMQ 4.3 or later, with its headers");
    assert_matches(error, "apt-get install libjansson-dev .*libdw-dev .*libzmq3-dev");
    assert_matches(error, "dnf install jansson-devel .* zypper install libjansson-devel");
    assert_contains(error, "scripts/install-rankle ~/.local");
    assert_lacks(error, "libedit");
    assert_lacks(error, "libglib2.0-dev"); // That package is there, and too old.
}

static void test_without_conda(void)
{
    g_autoptr(Output) output = shell(
        "mkdir tools && ln -s $(type -P dirname realpath uname getconf mkdir cat head) tools && "
        "PATH=$PWD/tools MAMBA_EXE= CONDA_EXE= RANKLE_BUILD_FOLDER=work "
        "\"$TESTS/../scripts/install-rankle\" prefix");
    g_assert_cmpint(output->status, ==, 1);
    assert_matches(output->err, "^This needs micromamba, mamba or conda in PATH");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/old-machine", test_old_machine);
    g_test_add_func("/without-conda", test_without_conda);
    return suite_run();
}
