#include "node/target/proc_syscall.h"

#include "node/target/proc.h"

#include <stdlib.h>

enum {
    WORDS_OUTSIDE_CALL = 3, // -1, sp and pc.
    WORDS_IN_CALL = 9,      // The number, six arguments, sp and pc.
};

bool rk_sleeping_thread_read(pid_t tid, RkSleepingThread *thread)
{
    g_autofree char *line = rk_proc_read_line(tid, "syscall");
    g_auto(GStrv) words = g_strsplit(line ? line : "", " ", -1);
    size_t count = g_strv_length(words);
    if (count < WORDS_OUTSIDE_CALL) {
        return false;
    }
    *thread = (RkSleepingThread){{strtol(words[0], NULL, 10)},
                                 strtoull(words[count - 2], NULL, 16),
                                 strtoull(words[count - 1], NULL, 16)};
    for (size_t i = 0; count == WORDS_IN_CALL && i < G_N_ELEMENTS(thread->call.arguments); i++) {
        thread->call.arguments[i] = strtoull(words[1 + i], NULL, 16);
    }
    return true;
}
