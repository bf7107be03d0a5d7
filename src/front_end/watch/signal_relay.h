/* signal_relay.h: makes the process between a shell and its job invisible to signals. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

typedef struct RkSignalRelay RkSignalRelay;

/** From now on signals to this process wait for rk_signal_relay_next(). */
RkSignalRelay *rk_signal_relay_new(GError **error);

/** Signals stay blocked. */
void rk_signal_relay_free(RkSignalRelay *relay);

/** Gives the calling child the signal state that this process had at first. */
void rk_signal_relay_restore(const RkSignalRelay *relay);

/** Returns a descriptor that is readable when a signal has come, SIGCHLD included. */
int rk_signal_relay_fd(const RkSignalRelay *relay);

/** Returns the next signal and sets its @sender, or returns 0. Never waits. */
int rk_signal_relay_next(RkSignalRelay *relay, pid_t *sender);

/** Passes the signal @number on to @child, unless the child has had it too. */
void rk_signal_relay_forward(RkSignalRelay *relay, int number, pid_t child);

/** Returns whether @child has ended, with its @wait_status. If Ctrl-Z stopped it, this stops too.
 */
bool rk_signal_relay_reap(RkSignalRelay *relay, pid_t child, int *wait_status);

/** Has this process take the default action of the signal @number, without a core file. */
void rk_signal_take_default(int number);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkSignalRelay, rk_signal_relay_free)
