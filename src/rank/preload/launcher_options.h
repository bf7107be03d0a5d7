/* launcher_options.h: keeps a launcher's options from dropping Rankle's variables on their way to
 * the ranks. This runs before libc is set up, and so calls none of its functions. */
#pragma once

/**
 * In srun, adds those variables to what --export or SLURM_EXPORT_ENV lets through. In Open MPI's
 * launcher, puts them before a launch agent that the command line names. It replaces entries of
 * @argv and @environment, and does nothing in any other program.
 */
void rk_launcher_options_extend(char **argv, char **environment);
