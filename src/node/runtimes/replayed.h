/* replayed.h: tells the process of `rankle replay` from a live rank. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

bool rk_process_is_replay(pid_t pid);
