// This runs before the C library and the sanitizers have started, so it calls few functions.
#include "rank/preload/record_gate.h"

#include "common/rank_interface/replay_log.h"
#include "rank/preload/early_text.h"
#include "rank/preload/join.h"
#include "rank/preload/own_libraries.h"
#include "rank/preload/own_program.h"

#include <limits.h>
#include <sys/auxv.h>

#define OWN_LIBRARY "librankle-preload.so"

bool rk_record_gate_is_armed(char **environment)
{
    return rk_variable_find(environment, RK_RECORD_VARIABLE "=") &&
           !rk_variable_find(environment, RK_RECORD_RANK_VARIABLE "=");
}

static bool is_chosen(const char *at, uint32_t rank)
{
    do {
        uint32_t first = rk_early_take_number(&at);
        uint32_t last = *at == '-' ? (at++, rk_early_take_number(&at)) : first;
        uint32_t step = *at == '-' ? (at++, rk_early_take_number(&at)) : 1;
        if (rank >= first && rank <= last && step > 0 && (rank - first) % step == 0) {
            return true;
        }
    } while (*at++ == '.');
    return false;
}

void rk_record_gate_pass(const RkLinkPlace *place, char **argv, char **environment)
{
    const char *libraries = rk_variable_find(environment, RK_PRELOAD_PREFIX);
    // A program that was given to the loader by hand, or to Valgrind, cannot be started that way
    // again. One that cannot see Rankle's folder cannot load the other library.
    if (!libraries || rk_own_libraries_are_hidden() || !getauxval(AT_BASE) ||
        rk_variable_find(environment, "VALGRIND_LAUNCHER=") ||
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
    char preload[sizeof RK_PRELOAD_PREFIX RK_REPLAY_LIBRARY ":" + 2 * length];
    char *end = rk_early_put_part(rk_early_put(preload, RK_PRELOAD_PREFIX), folder,
                                  name ? (size_t)(name - folder) : 0);
    rk_early_put(rk_early_put(end, RK_REPLAY_LIBRARY ":"), libraries);
    char rank[sizeof RK_RECORD_RANK_VARIABLE "=4294967295+4294967295"];
    end = rk_early_put_number(rk_early_put(rank, RK_RECORD_RANK_VARIABLE "="), place->rank);
    rk_early_put_number(rk_early_put(end, "+"), place->size);

    while (environment[n_variables]) {
        n_variables++;
    }
    char *variables[n_variables + 2], program[PATH_MAX];
    for (size_t i = 0; i < n_variables; i++) {
        bool is_preload = environment[i] == libraries - (sizeof RK_PRELOAD_PREFIX - 1);
        variables[i] = is_preload ? preload : environment[i];
    }
    variables[n_variables] = rank;
    variables[n_variables + 1] = NULL;
    syscall(SYS_execve, rk_own_program(program), argv, variables);
}
