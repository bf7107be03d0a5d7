/* gate.c: librankle-check.so, which has each rank execute itself anew under its checker. */
#include "common/rank_interface/check_link.h"
#include "common/rank_interface/link.h"
#include "rank/preload/apptainer.h"
#include "rank/preload/early_text.h"
#include "rank/preload/exec_calls.h"
#include "rank/preload/join.h"
#include "rank/preload/launcher_options.h"
#include "rank/preload/own_libraries.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    EXIT_UNABLE = 2,
};

// Kept from the start, since a program may clear its environment.
static const char *end_path, *log_path;
static long rank_pid;

// Runs `rankle @command` with @output as its stdout, and returns whether that succeeds.
static bool ask(char *program, char *command, char **environment, long output, bool is_quiet)
{
    long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        char *preload = rk_variable_find(environment, RK_PRELOAD_PREFIX);
        if (preload) {
            *preload = '\0';
        }
        syscall(SYS_dup3, output, STDOUT_FILENO, 0);
        if (is_quiet) {
            syscall(SYS_dup3, output, STDERR_FILENO, 0);
        }
        syscall(SYS_execve, program, (char *[]){program, command, NULL}, environment);
        syscall(SYS_exit_group, 1);
    }
    int status = 0;
    return child > 0 && (syscall(SYS_wait4, child, &status, 0, NULL) < 0 || status == 0);
}

// A container may have Rankle's folder and lack the libraries of its program. The loader's
// complaint must not reach the job's stderr.
static bool can_run(char *program, char **environment)
{
    long ignored = syscall(SYS_memfd_create, "rankle-check", 0);
    bool runs = ask(program, "--version", environment, ignored, true);
    syscall(SYS_close, ignored);
    return runs;
}

static void obey(char *answer, long size)
{
    size_t n_words = 0, n_arguments = 0;
    for (long i = 0; i < size; i++) {
        n_words += !answer[i];
    }
    char *words[n_words + 2];
    size_t n_settings = 0;
    for (long i = 1; i + 1 < size; i++) {
        if (!answer[i] && answer[i + 1] == RK_CHECK_ARGUMENT) {
            words[n_arguments++] = answer + i + 2;
        } else if (!answer[i]) {
            words[n_arguments + 1 + n_settings++] = answer + i + 2;
        }
    }
    words[n_arguments] = words[n_arguments + 1 + n_settings] = NULL;
    if (answer[0] == RK_CHECK_EXECUTE) {
        syscall(SYS_execve, answer + 1, words, words + n_arguments + 1);
    }
    syscall(SYS_exit_group, EXIT_UNABLE);
}

// Runs before the C library and the sanitizers have started, so it uses only system calls.
__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
    (void)argc;
    environment = rk_constructor_environment(environment);
    rk_own_libraries_settle(environment, NULL);
    if (rk_libc_is_glibc() && rk_apptainer_is_running(argv)) {
        rk_apptainer_prepare(argv, environment, (const char *[]){NULL});
        return;
    }
    if (rk_libc_is_glibc()) {
        rk_launcher_options_extend(argv, environment);
    }
    const char *taken = rk_variable_find(environment, RK_CHECK_TAKEN_VARIABLE "=");
    rank_pid = taken ? rk_early_take_number(&taken) : 0;
    end_path = rk_variable_find(environment, RK_CHECK_END_VARIABLE "=");
    log_path = rk_variable_find(environment, RK_CHECK_LOG_VARIABLE "=");
    char *program = rk_variable_find(environment, RK_LINK_PROGRAM_VARIABLE "=");
    if (!program || rank_pid == syscall(SYS_getpid) || rk_own_libraries_are_hidden()) {
        return;
    }
    if (rk_own_libraries_were_passed() && !can_run(program, environment)) {
        rk_own_libraries_withdraw(environment);
        return;
    }
    long fd = syscall(SYS_memfd_create, "rankle-check", 0);
    ask(program, "check-rank", environment, fd, false);
    long size = syscall(SYS_lseek, fd, 0, SEEK_END);
    char *answer =
        size > 0 ? (char *)syscall(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, fd, 0L) : MAP_FAILED;
    syscall(SYS_close, fd);
    if (answer != MAP_FAILED) {
        obey(answer, size);
    }
}

// ASan refuses to run unless it is the first library. Rankle turns that check off in ASAN_OPTIONS;
// this default does so where a script replaces that variable.
__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

// Creates a file to show that the rank ran to its end. A sanitizer's log cannot show that: there is
// none if it finds nothing, and none if it is killed.
__attribute__((destructor)) static void mark_end(void)
{
    if (end_path && rank_pid == syscall(SYS_getpid)) {
        syscall(SYS_close, syscall(SYS_openat, AT_FDCWD, end_path, O_CREAT | O_WRONLY, 0600));
    }
}

// Together with ASan or TSan, GCC's UBSan (12.2) applies its log path to the other sanitizer, and
// itself writes to stderr. So its path is set again here, when all libraries have started. The last
// call compiles to a jump, and leaves no frame.
typedef int StartMain(void *main, int argc, char **argv, void *init, void *fini, void *loader_fini,
                      void *stack_end);
__attribute__((visibility("default"))) StartMain __libc_start_main;

int __libc_start_main(void *main, int argc, char **argv, void *init, void *fini, void *loader_fini,
                      void *stack_end)
{
    extern void __ubsan_handle_add_overflow(void) __attribute__((weak, visibility("default")));
    void *ubsan = log_path && __ubsan_handle_add_overflow
                      ? dlopen("libubsan.so.1", RTLD_LAZY | RTLD_NOLOAD)
                      : NULL;
    void (*set_path)(const char *) = ubsan ? dlsym(ubsan, "__sanitizer_set_report_path") : NULL;
    static char path[4096];
    if (set_path && snprintf(path, sizeof path, "%s.ubsan", log_path) < (int)sizeof path) {
        set_path(path);
    }
    rk_exec_calls_prepare(NULL);
    StartMain *next = (StartMain *)dlsym(RTLD_NEXT, "__libc_start_main");
    return next(main, argc, argv, init, fini, loader_fini, stack_end);
}
