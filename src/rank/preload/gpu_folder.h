/* gpu_folder.h: keeps a rank's GPU dumps out of another user's hands. This runs before libc is set
 * up, and so makes only raw system calls. */
#pragma once

/**
 * Turns the dumps off in @environment if Rankle's folder for them is a link, or another user's.
 * Any user can see the folder's name on one host, and create it on another before the agent
 * does.
 */
void rk_gpu_folder_check(char **environment);
