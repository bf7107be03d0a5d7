/* Ranks in a root of their own, made with unshare, which hides Rankle's folder. */
#include "support/contained.h"

#define MPIRUN "mpirun.mpich -n 2 "
#define HIDE "unshare -Urm sh -c 'mount -t tmpfs none \"$BUILD\" && exec \"$@\"' - "
#define CRASH_SOURCE "'int main(void) { return *(volatile int *)0; }'"

// The script `enter` runs a command in a copy of the image that only its mount namespace has.
static void prepare_image(void)
{
    shell_ok("rm -rf out; [ -e enter ] || { \"$FIXTURES/make_image.sh\" image mpich && "
             "cp \"$FIXTURES/enter_image.sh\" enter; }");
}

static void test_deadlock(void)
{
    prepare_image();
    g_autoptr(Output) job = hang_job_run("", "./enter " MPIRUN CONTAINED_APP " deadlock");
    assert_contained_deadlock(job);
}

static void test_crash(void)
{
    prepare_image();
    g_autoptr(Output) job = hang_job_run("--cores 1", MPIRUN "./enter " CONTAINED_APP " crash");
    assert_contained_crash(job);
    assert_contained_core("\"$RANKLE\"");
}

static void test_debug(void)
{
    prepare_image();
    g_autoptr(Output) session = shell("\"$RANKLE\" debug " CONTAINED_SESSION " -- " MPIRUN
                                      "./enter " CONTAINED_APP " finish");
    assert_contained_session(session);
}

// The host and two containers each have their own src/same.c. In the second it is a link.
static void test_namesakes(void)
{
    shell_ok(
        "mkdir src one two && echo '// host' >src/same.c && for name in one two; do "
        "printf \"#include <unistd.h>\\nvoid $name(void) {\\n\" >$name/same.c && "
        "echo \"write(1, \\\"r\\\", 1); pause(); } /* in $name */\" >>$name/same.c && "
        "echo \"int main(void) { $name(); }\" >>$name/same.c && "
        "gcc -g -fdebug-prefix-map=\"$PWD/$name=$PWD/src\" \"$PWD/$name/same.c\" -o $name/app || "
        "exit; done; mv two/{same,real}.c && ln -s \"$PWD/src/real.c\" two/same.c");
    g_autofree char *text = shell_output(
        "mkfifo ready; exec 3<>ready; for name in one two; do "
        "unshare -Urm sh -c \"mount --bind $name src && exec src/app\" >&3 2>&3 & pids+=($!); "
        "read -n 1 -u 3; done; \"$RANKLE\" stacks ${pids[@]}; kill ${pids[@]}");
    assert_matches(text, "(?s)one  same.c:3.*in one.*two  same.c:3.*in two");
}

// Two ranks run one program, each with its own library under the same name.
static void test_namesake_libraries(void)
{
    shell_ok(
        "mkdir lib short long && echo 'int f(void) { return 1; }' >short/f.c && "
        "printf 'int g(int x) { return x * x; }\\n\\nint f(void) { return g(2); }' >long/f.c && "
        "for name in short long; do gcc -g -shared -fPIC $name/f.c -o $name/libf.so; done && "
        "echo 'int f(void); int main(void) { return !f(); }' >main.c && "
        "gcc -g main.c -Lshort -lf -Wl,-rpath,\"$PWD/lib\" -o main");
    g_autofree char *text =
        shell_output("with=(unshare -Urm sh -c 'mount --bind $0 lib && exec ./main'); "
                     "\"$RANKLE\" debug --batch -ex 'break f' -ex continue -ex continue -- "
                     "mpirun.mpich -n 1 \"${with[@]}\" short : -n 1 \"${with[@]}\" long");
    assert_contains(text, "[0] Breakpoint 1, f at f.c:1");
    assert_contains(text, "[1] Breakpoint 1, f at f.c:3");
    assert_contains(text, "[0-1] Exited with status 0");
}

static void assert_as_alone(const char *rankle, const char *command)
{
    g_autoptr(Output) alone = shell("%s", command);
    g_autoptr(Output) watched = shell("\"$RANKLE\" %s --dir out -- %s", rankle, command);
    g_assert_cmpstr(watched->err, ==, alone->err);
    g_assert_cmpstr(watched->out, ==, alone->out);
    g_assert_cmpint(watched->status, ==, alone->status);
    g_assert_cmpint(alone->status, ==, 0);
}

static void test_unharmed(void)
{
    prepare_image();
    assert_as_alone("run",
                    "./enter sh -c 'ls /proc/self/fd; echo \"[$LD_PRELOAD]\"; env -i ls /inside'");
    assert_as_alone("run", "unshare -Ur --root image ls /inside"); // It has no /proc.
    assert_as_alone("run",
                    HIDE "/usr/bin/python3 -c 'import os, subprocess; os.system(\"echo a\"); "
                         "subprocess.run([\"ls\", \"/proc/self/fd\"]); "
                         "os.posix_spawnp(\"echo\", [\"echo\", \"b\"], os.environ); os.wait()'");
    // Rankle's library would need these.
    shell_ok("mkdir aside && mv image/usr/lib/*/lib{dl,pthread}.so* aside");
    assert_as_alone("run", "./enter sh -c 'ls /proc/self/fd; echo \"[$LD_PRELOAD]\"'");
    shell_ok("mv aside/* image/usr/lib/$(gcc -dumpmachine)");
}

static void test_musl(void)
{
    shell_ok("rm -rf out; echo " CRASH_SOURCE " >crash.c && musl-gcc -g crash.c -o crash");
    g_autoptr(Output) job = hang_job_run("", HIDE "./crash");
    assert_lacks(job->err, "librankle");
    assert_failure("crash signal", "SIGSEGV.* at crash.c:1");
    assert_jq("out/report.json", ".notes", "[]");
}

static void test_check_and_record(void)
{
    prepare_image();
    g_autoptr(Output) check = shell("\"$RANKLE\" check --tool mpi --dir logs -- " MPIRUN
                                    "./enter " CONTAINED_APP " finish 2>&1");
    g_assert_cmpint(check->status, >, 1);
    assert_matches(check->out, "(?s)rank 1 of 2 has 42.*in a container, Rankle's own program");
    assert_lacks(check->out, "ld.so");
    g_autoptr(Output) record = shell("\"$RANKLE\" record --ranks 1 --dir logs -- " MPIRUN
                                     "./enter " CONTAINED_APP " finish 2>&1");
    assert_matches(record->out, "(?s)rank 1 of 2 has 42.*no log of rank 1 .*its container hides");
    assert_lacks(record->out, "ld.so");
}

#ifdef __x86_64__
static void test_32_bits(void)
{
    shell_ok("echo '.globl _start; _start: mov $1, %%eax; xor %%ebx, %%ebx; int $0x80' | "
             "gcc -m32 -nostdlib -pie -x assembler - -o narrow && "
             "echo \"#!$PWD/narrow\" >script && chmod +x script");
    assert_as_alone("run", "./narrow");
    assert_as_alone("run", "sh -c './narrow; ./script; PATH=/none:$PWD /usr/bin/env narrow'");
}
#endif

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    // Sibling user namespaces may not share memory through /proc.
    g_setenv("UCX_TLS", "tcp,self", true);
    g_setenv("UCX_NET_DEVICES", "lo", true);
    g_test_add_func("/crash", test_crash);
    g_test_add_func("/debug", test_debug);
    g_test_add_func("/namesakes", test_namesakes);
    g_test_add_func("/namesake-libraries", test_namesake_libraries);
    g_test_add_func("/unharmed", test_unharmed);
    g_test_add_func("/musl", test_musl);
#ifdef __x86_64__
    g_test_add_func("/32-bits", test_32_bits);
#endif
    if (g_test_slow()) {
        g_test_add_func("/deadlock", test_deadlock);
        g_test_add_func("/check-and-record", test_check_and_record);
    }
    return suite_run();
}
