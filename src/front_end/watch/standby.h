/* standby.h: keeps a launched job unharmed when the front end runs out of memory or the like. Had
 * the front end just exited, a batch script would end, and the scheduler would kill the job. So it
 * executes itself anew, and then only passes signals on and waits for the launch. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define RK_STANDBY_COMMAND "standby"

/** From now on a shortage leads to standing by for the child @launch. */
void rk_standby_arm(pid_t launch, bool keeps_status);

/** Call this once the launch has been reaped. */
void rk_standby_disarm(void);

/**
 * Is the new program, given the arguments after the command's name. Returns the launch's wait
 * status or, unless it was armed with @keeps_status, that of an exit with 2.
 */
int rk_standby_run(char **arguments, GError **error);
