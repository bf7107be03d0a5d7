#include "rank/replay/start.h"

#include "rank/preload/join.h"
#include "rank/replay/kernel.h"
#include "rank/replay/log_reader.h"
#include "rank/replay/log_writer.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>

enum {
    EXIT_UNABLE = 2,
    MAX_CPUS = 8192,
    PIECE_BYTES = 4096,
};

// glibc 2.38 gives strtoul() a new symbol.
static uint64_t take_number(const char **at, unsigned base, unsigned max_digits)
{
    static const char digits[] = "0123456789ABCDEF";
    uint64_t number = 0;
    for (const char *digit; max_digits-- > 0 && (digit = memchr(digits, **at, base)); ++*at) {
        number = number * base + (uint64_t)(digit - digits);
    }
    return number;
}

static uint64_t take_field(const char **at)
{
    uint64_t number = take_number(at, 10, 20);
    *at += **at == '+';
    return number;
}

static void decode_path(const char *at, char path[PATH_MAX])
{
    size_t length = 0;
    while (*at && length < PATH_MAX - 1) {
        char next = *at++;
        path[length++] = (char)(next == '%' ? (int)take_number(&at, 16, 2) : next);
    }
    path[length] = '\0';
}

// The rank's children are not recorded, and should not even load this library.
static void restore_environment(void)
{
    char *libraries = rk_variable_find(environ, "LD_PRELOAD=");
    const char *rest = libraries ? strchr(libraries, ':') : NULL;
    if (rest) {
        memmove(libraries, rest + 1, strlen(rest + 1) + 1);
    }
    unsetenv(RK_RECORD_RANK_VARIABLE);
}

static uint32_t count_cpus(void)
{
    unsigned char mask[MAX_CPUS / CHAR_BIT] = {0};
    rk_kernel(SYS_sched_getaffinity, 0, sizeof mask, mask);
    uint32_t count = 0;
    for (size_t cpu = 0; cpu < MAX_CPUS; cpu++) {
        count += mask[cpu / CHAR_BIT] >> cpu % CHAR_BIT & 1;
    }
    return count;
}

// Copies up to @capacity bytes of the command line to @target, if that is given. Returns its size.
static size_t read_arguments(char *target, size_t capacity)
{
    long fd = rk_kernel(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    char piece[PIECE_BYTES];
    size_t size = 0;
    for (long count; (count = rk_kernel(SYS_read, fd, target ? target + size : piece,
                                        target ? capacity - size : sizeof piece)) > 0;) {
        size += count;
    }
    rk_kernel(SYS_close, fd);
    return size;
}

static RkLogStart describe_process(void)
{
    struct stat input = {0};
    struct rlimit stack = {0};
    struct timespec now = {0};
    rk_kernel(SYS_fstat, STDIN_FILENO, &input);
    rk_kernel(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &stack);
    rk_kernel(SYS_clock_gettime, CLOCK_REALTIME, &now);
    return (RkLogStart){.time_s = now.tv_sec,
                        .pid = (int32_t)rk_kernel(SYS_getpid),
                        .uid = (uint32_t)rk_kernel(SYS_getuid),
                        .gid = (uint32_t)rk_kernel(SYS_getgid),
                        .n_cpus = count_cpus(),
                        .stdin_mode = input.st_mode,
                        .stack_limit = stack.rlim_cur};
}

static void log_start(void)
{
    char program[PATH_MAX] = "", folder[PATH_MAX] = "";
    struct utsname system = {0};
    rk_kernel(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program, sizeof program - 1);
    rk_kernel(SYS_getcwd, folder, sizeof folder);
    rk_kernel(SYS_uname, &system);
    size_t arguments_size = read_arguments(NULL, 0);
    size_t size = sizeof(RkLogStart) + strlen(program) + strlen(folder) + strlen(system.nodename) +
                  RK_START_ARGUMENTS + arguments_size;
    for (char **variable = environ; *variable; variable++) {
        size += strlen(*variable) + 1;
    }
    RkLogStart *start = rk_log_reserve(size);
    if (!start) {
        return;
    }
    *start = describe_process();
    char *at =
        stpcpy(stpcpy(stpcpy((char *)(start + 1), program) + 1, folder) + 1, system.nodename);
    at++;
    for (const char *end = at + read_arguments(at, arguments_size); at < end; at++) {
        start->n_arguments += !*at;
    }
    for (char **variable = environ; *variable; variable++, start->n_variables++) {
        at = stpcpy(at, *variable) + 1;
    }
    rk_log_commit(RK_RECORD_START, at - (char *)start);
}

static void start_recording(const char *settings, const char *place)
{
    rk_replay.rank = (uint32_t)take_field(&place);
    rk_replay.size = (uint32_t)take_field(&place);
    settings += strcspn(settings, "+");
    take_field(&settings);
    uint64_t max_size = take_field(&settings);
    char folder[PATH_MAX];
    decode_path(settings, folder);
    restore_environment();
    rk_log_create(folder, max_size);
    log_start();
    pthread_atfork(NULL, NULL, rk_log_abandon);
}

const char *rk_replay_start_text(unsigned index)
{
    const char *text = (const char *)(rk_replay.start + 1);
    for (; index > 0; index--) {
        text += strlen(text) + 1;
    }
    return text;
}

// The process has started without the launcher's variables, by which the debugger would take it for
// a part of a job. The program gets them all.
static bool use_recorded_environment(const RkLogRecord *record)
{
    size_t count = rk_replay.start->n_variables, list_size = (count + 1) * sizeof(char *);
    long address = rk_kernel(SYS_mmap, NULL, list_size + record->size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address < 0) {
        return false;
    }
    char **variables = (char **)address, *copy = (char *)address + list_size;
    const char *text = rk_replay_start_text(RK_START_ARGUMENTS + rk_replay.start->n_arguments);
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1) {
        variables[i] = copy;
        copy = stpcpy(copy, text) + 1;
    }
    environ = variables;
    return true;
}

// `rankle replay` has checked the header and the first record.
static void start_replay(const char *path)
{
    rk_replay.files = rk_variable_find(environ, RK_REPLAY_FILES_VARIABLE "=");
    rk_replay.ignores_sent_data = rk_variable_find(environ, RK_REPLAY_IGNORE_VARIABLE "=");
    if (!rk_replay.files || !rk_log_open(path)) {
        rk_kernel(SYS_exit_group, EXIT_UNABLE);
    }
    const RkLogRecord *record = rk_log_take(RK_RECORD_START, "main");
    rk_replay.start = rk_log_data(record);
    if (!use_recorded_environment(record)) {
        rk_kernel(SYS_exit_group, EXIT_UNABLE);
    }
}

void rk_replay_start(void)
{
    const char *log = rk_variable_find(environ, RK_REPLAY_VARIABLE "=");
    const char *settings = rk_variable_find(environ, RK_RECORD_VARIABLE "=");
    const char *place = rk_variable_find(environ, RK_RECORD_RANK_VARIABLE "=");
    if (settings && place) {
        start_recording(settings, place);
    } else if (log) {
        start_replay(log);
    }
}
