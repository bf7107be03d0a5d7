/* launch.h: starts the user's command as a shell would, but with the preload library. */
#pragma once

#include "common/model/report.h"
#include "front_end/watch/signal_relay.h"

enum {
    RK_EXIT_CANNOT_EXECUTE = 126,
    RK_EXIT_NOT_FOUND = 127,
};

/** Returns our environment with @library preloaded, and with @settings: names and values in turn.
 */
char **rk_launch_preload(const char *library, const char *const *settings, GError **error);

/** Returns our environment with the variables that make programs connect to the agent at @address,
 * or start one with the ticket in @ticket_path; or NULL. CUDA is to write dumps into @gpu_folder,
 * unless that is NULL. @with_heap has the heap's blocks recorded. */
char **rk_launch_environment(const char *address, const char *ticket_path, const char *gpu_folder,
                             bool with_heap, GError **error);

/** Has Open MPI pass the variable @name of such an @environment on to other hosts. Takes
 * @environment. */
char **rk_launch_forward(char **environment, const char *name);

/** Likewise has those hosts preload the library at @path too. */
char **rk_launch_forward_library(char **environment, const char *path);

/**
 * Starts @argv with the signal state that @signals found, and leaves stdin and stdout to it.
 * Returns its pid; or -1, having set @status as a shell would if the program is at fault.
 */
pid_t rk_launch_start(char **argv, char **environment, const RkSignalRelay *signals, int *status,
                      GError **error);

/** Returns a report's outcome for a launch that has ended with @wait_status. Interned. */
RkJobOutcome rk_launch_outcome(int wait_status);

/** Has the agent follow this process as a rank, and executes @argv. Returns a shell's status. */
int rk_launch_wrapped(char **argv, GError **error);

/** Tests whether @program is static, and so connects to the agent only through `rankle wrap`. */
bool rk_launch_needs_wrapping(const char *program);
