/* output_forwarder.h: the process that carries a released job's output beyond the session.
 *
 * A launched job writes to a pseudo-terminal, and its writes fail once nobody holds the other end.
 * So when the job is released, that end goes to a forwarder. While the session lasts, the forwarder
 * sends it the output, a message at a time, and the session acknowledges each message after showing
 * it. Once the session has gone, in whatever way, the forwarder prints the output itself, beginning
 * with the message that was not acknowledged. */
#pragma once

#include "front_end/session/job_io.h"

/** Where the output goes after the session. */
typedef enum {
    RK_FORWARD_TO_STDOUT, /* Each line with the application's name, as at the prompt. */
    RK_FORWARD_TO_STDERR, /* Unchanged, unless that is a terminal. */
    RK_FORWARD_TO_FILE,   /* Unchanged, and already while the session lasts. */
} RkForwarding;

/** Returns the file for RK_FORWARD_TO_FILE. It also takes over from a stream that breaks. */
char *rk_output_forwarder_name_file(const char *app, GPid launcher);

/** Hands the output of @io to a new forwarder. rk_job_io_read() goes on working. */
bool rk_output_forwarder_start(RkJobIo *io, const char *app, const char *file,
                               RkForwarding forwarding, GError **error);

/** Runs the forwarder, until the job's output ends. Takes the arguments that it was started with.
 */
bool rk_output_forwarder_run(char **arguments, GError **error);
