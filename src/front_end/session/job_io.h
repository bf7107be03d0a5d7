/* job_io.h: a launched job's input and output, which never touch the user's terminal directly. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int input;  /* Writes to its stdin; -1 if that is closed, or is ours. */
    int output; /* A pseudo-terminal, so that its lines come as they are printed; or -1. */
    GString *unsent, *unfinished;
    bool ends_input; /* Once all is sent. */
    int64_t read_us;
    bool is_forwarded; /* Then @output is a socket instead; see output_forwarder.h. */
} RkJobIo;

/**
 * Starts @argv in a session of its own. @folder may be NULL. With @shares_stdin it reads our stdin.
 * Returns its process id, or 0.
 */
GPid rk_job_io_start(RkJobIo *io, char **argv, char **environment, const char *folder,
                     bool shares_stdin, GError **error);
void rk_job_io_clear(RkJobIo *io);

/** Sends what is unsent, as far as the job takes it. */
void rk_job_io_flush(RkJobIo *io);

/**
 * Returns whole lines of output, or an unfinished one that has waited or with @is_last; or NULL.
 * Call rk_job_io_acknowledge() after showing them.
 */
GString *rk_job_io_read(RkJobIo *io, bool is_last);
void rk_job_io_acknowledge(const RkJobIo *io);

/** Returns @output as a C string, with spaces for its zero bytes. */
char *rk_job_output_to_text(const GString *output);

/** Returns the next message on a forwarder's @socket. NULL with EAGAIN means that none has come. */
GString *rk_job_output_receive(int socket);
