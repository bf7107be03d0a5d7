/* gpu_folder.h: turns a rank's GPU dumps off where they could do harm. This runs before libc is set
 * up, and so makes only raw system calls. */
#pragma once

/**
 * Turns Rankle's dumps off in @environment:
 * - if their folder is a link, or another user's. Any user can see the folder's name on one host,
 *   and create it on another before the agent does;
 * - under NVIDIA's Multi-Process Service, where one client's dump makes all the others fault.
 */
void rk_gpu_folder_check(char **environment);
