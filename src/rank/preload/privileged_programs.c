#include "rank/preload/privileged_programs.h"

#include "rank/preload/link.h"
#include "rank/preload/next_program.h"

static pid_t watched_pid;

void rk_privileged_programs_prepare(bool is_watched)
{
    watched_pid = is_watched ? getpid() : 0;
}

void rk_privileged_programs_notice(const char *file, bool searches_path)
{
    if (watched_pid && watched_pid == getpid() &&
        rk_next_program_examine(file, searches_path) == RK_PROGRAM_PRIVILEGED) {
        rk_link_leave(0);
    }
}
