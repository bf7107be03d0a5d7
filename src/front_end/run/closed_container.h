/* closed_container.h: recognises a command whose container keeps Rankle's library out.
 *
 * Apptainer's clean environment admits the library only through APPTAINERENV_LD_PRELOAD. The
 * library does not set that where it might displace the job's own; see rank/preload/apptainer.c. */
#pragma once

#include <stdbool.h>

/** Tests whether @argv, started with our environment, names such a container. */
bool rk_container_is_closed(char *const *argv);
