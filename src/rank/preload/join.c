#include "rank/preload/join.h"

#include "common/rank_interface/link.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

char *rk_variable_find(char **environment, const char *prefix)
{
    for (; *environment; environment++) {
        size_t matched = 0;
        while (prefix[matched] && prefix[matched] == (*environment)[matched]) {
            matched++;
        }
        if (!prefix[matched]) {
            return *environment + matched;
        }
    }
    return NULL;
}

bool rk_join_run(char **environment)
{
    // The agent is no part of the job, so it must inherit neither LD_PRELOAD nor a rank's
    // variables.
    static const char *const wanted[] = {
        "HOME=", "PATH=", "LD_LIBRARY_PATH=", "XDG_CONFIG_HOME=", "RANKLE_GLUE="};
    char *kept[sizeof wanted / sizeof *wanted + 1];
    size_t n_kept = 0;
    for (char **entry = environment; *entry; entry++) {
        for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
            if (n_kept < sizeof wanted / sizeof *wanted &&
                rk_variable_find((char *[]){*entry, NULL}, wanted[i])) {
                kept[n_kept++] = *entry;
            }
        }
    }
    kept[n_kept] = NULL;
    char *program = rk_variable_find(environment, RK_LINK_PROGRAM_VARIABLE "=");
    char *ticket = rk_variable_find(environment, RK_LINK_TICKET_VARIABLE "=");
    char *address = rk_variable_find(environment, RK_LINK_VARIABLE "=");
    int saved_errno = errno;
    long child = program && ticket && syscall(SYS_faccessat, AT_FDCWD, ticket, R_OK) == 0
                     ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)
                     : -1;
    if (child == 0) {
        syscall(SYS_execve, program,
                (char *[]){program, "agent", "--dial", ticket, "--join", address, NULL}, kept);
        syscall(SYS_exit_group, 1);
    }
    if (child > 0) {
        TEMP_FAILURE_RETRY(syscall(SYS_wait4, child, NULL, 0, NULL));
    }
    errno = saved_errno;
    return child > 0;
}
