/* gpu_mps.h: tells whether a process may be a client of NVIDIA's Multi-Process Service. One
 * client's dump makes all other clients of the same server fault. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/** @environment is that with which @pid started. In doubt the answer is yes. */
bool rk_gpu_may_use_mps(pid_t pid, GBytes *environment);
