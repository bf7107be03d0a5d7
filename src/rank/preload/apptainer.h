/* apptainer.h: gets Rankle's libraries into a container of Apptainer or Singularity.
 *
 * These are Go programs, which execute the container's program without the C library, so
 * exec_calls.h does not see that. They leave descriptors open, and give the container each
 * APPTAINERENV_NAME as NAME, also under --cleanenv. A bind mount would need the site's consent, and
 * would end the job where its mount point cannot be made. */
#pragma once

#include <stdbool.h>

/** Tests whether this process, with the arguments @argv, is Apptainer or Singularity. */
bool rk_apptainer_is_running(char **argv);

/**
 * Changes the environment of such a process, for which it may execute the program anew. Call it
 * from a constructor. The container also gets the NULL-ended @settings, of the form NAME=VALUE.
 */
void rk_apptainer_prepare(char **argv, char **environment, const char *const *settings);
