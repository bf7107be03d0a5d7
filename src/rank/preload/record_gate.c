// This runs before the C library and the sanitizers have started, so it calls few functions.
#include "rank/preload/record_gate.h"

#include "common/rank_interface/replay_log.h"
#include "rank/preload/join.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#define PRELOAD_VARIABLE "LD_PRELOAD="
#define OWN_LIBRARY "librankle-preload.so"

bool rk_record_gate_is_armed(char **environment)
{
    return rk_variable_find(environment, RK_RECORD_VARIABLE "=") &&
           !rk_variable_find(environment, RK_RECORD_RANK_VARIABLE "=");
}

static uint32_t take_number(const char **at)
{
    uint32_t number = 0;
    for (; **at >= '0' && **at <= '9'; ++*at) {
        number = number * 10 + (uint32_t)(**at - '0');
    }
    return number;
}

static bool is_chosen(const char *at, uint32_t rank)
{
    do {
        uint32_t first = take_number(&at);
        uint32_t last = *at == '-' ? (at++, take_number(&at)) : first;
        uint32_t step = *at == '-' ? (at++, take_number(&at)) : 1;
        if (rank >= first && rank <= last && step > 0 && (rank - first) % step == 0) {
            return true;
        }
    } while (*at++ == '.');
    return false;
}

static char *put_text(char *at, const char *text, size_t max_length)
{
    for (; max_length > 0 && *text; max_length--) {
        *(volatile char *)at++ = *text++;
    }
    *at = '\0';
    return at;
}

static char *put_number(char *at, uint32_t number)
{
    uint32_t unit = 1;
    while (number / unit >= 10) {
        unit *= 10;
    }
    for (; unit > 0; unit /= 10) {
        *at++ = (char)('0' + number / unit % 10);
    }
    *at = '\0';
    return at;
}

// The process takes its name from this path, so the one that it was started by is kept, unless that
// was a script's.
static const char *find_program(char own[PATH_MAX])
{
    const char *given = (const char *)getauxval(AT_EXECFN);
    struct stat a, b;
    if (given && syscall(SYS_newfstatat, AT_FDCWD, given, &a, 0) == 0 &&
        syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/exe", &b, 0) == 0 && a.st_ino == b.st_ino &&
        a.st_dev == b.st_dev) {
        return given;
    }
    long length = syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", own, PATH_MAX - 1);
    own[length > 0 ? length : 0] = '\0';
    return own;
}

void rk_record_gate_pass(const RkLinkPlace *place, char **argv, char **environment)
{
    const char *libraries = rk_variable_find(environment, PRELOAD_VARIABLE);
    // A program that was given to the loader by hand, or to Valgrind, cannot be started that way
    // again.
    if (!libraries || !getauxval(AT_BASE) || rk_variable_find(environment, "VALGRIND_LAUNCHER=") ||
        !is_chosen(rk_variable_find(environment, RK_RECORD_VARIABLE "="), place->rank)) {
        return;
    }
    // The other library is in the same folder as this one.
    const char *folder = libraries, *name = NULL;
    size_t length = 0, n_variables = 0;
    for (char *at = (char *)libraries; *at; at++, length++) {
        folder = !name && (*at == ':' || *at == ' ') ? at + 1 : folder;
        name = !name && rk_variable_find((char *[]){at, NULL}, OWN_LIBRARY) ? at : name;
    }
    char preload[sizeof PRELOAD_VARIABLE RK_REPLAY_LIBRARY ":" + 2 * length];
    char *end = put_text(put_text(preload, PRELOAD_VARIABLE, SIZE_MAX), folder,
                         name ? (size_t)(name - folder) : 0);
    put_text(put_text(end, RK_REPLAY_LIBRARY ":", SIZE_MAX), libraries, SIZE_MAX);
    char rank[sizeof RK_RECORD_RANK_VARIABLE "=4294967295+4294967295"];
    end = put_number(put_text(rank, RK_RECORD_RANK_VARIABLE "=", SIZE_MAX), place->rank);
    put_number(put_text(end, "+", SIZE_MAX), place->size);

    while (environment[n_variables]) {
        n_variables++;
    }
    char *variables[n_variables + 2], program[PATH_MAX];
    for (size_t i = 0; i < n_variables; i++) {
        bool is_preload = environment[i] == libraries - (sizeof PRELOAD_VARIABLE - 1);
        variables[i] = is_preload ? preload : environment[i];
    }
    variables[n_variables] = rank;
    variables[n_variables + 1] = NULL;
    syscall(SYS_execve, find_program(program), argv, variables);
}
