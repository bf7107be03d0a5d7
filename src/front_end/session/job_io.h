/* job_io.h: a launched job's input and output, which never touch the user's terminal directly. */
#pragma once

#include "common/base/task.h"

typedef struct {
    int input;  /* Writes to the job's stdin; -1 if that is closed, or is shared with Rankle. */
    int output; /* A pseudo-terminal, so that the job's lines come as they are printed; or -1. */
    GString *unsent;     /* Input that the job has not taken yet. */
    GString *unfinished; /* Output that has been read, and has no newline yet. */
    bool ends_input;     /* The job's stdin is closed once all input is sent. */
    int64_t read_us;     /* When output last came. */
    bool is_forwarded;   /* Then @output is a socket instead; see output_forwarder.h. */
    RkCondition changed; /* Ends rk_job_io_wait(), since there is now other work to wait for. */
} RkJobIo;

/**
 * Starts @argv in a session of its own. @folder may be NULL. With @shares_stdin it reads our stdin.
 * Returns its process id, or 0.
 */
GPid rk_job_io_start(RkJobIo *io, char **argv, char **environment, const char *folder,
                     bool shares_stdin, GError **error);

/** Closes the descriptors. No task may be waiting on @io. */
void rk_job_io_clear(RkJobIo *io);

/** Waits until rk_job_io_flush() or rk_job_io_read() has work to do, or the task is cancelled. */
void rk_job_io_wait(RkJobIo *io);

/** Fails unless the job's stdin is Rankle's to write to, and is still open. */
bool rk_job_io_check_input(const RkJobIo *io, GError **error);

/** Queues @size @bytes for the job's stdin. With @is_last, that is closed after them. */
void rk_job_io_send(RkJobIo *io, const char *bytes, size_t size, bool is_last);

/** Queues @text and a newline. */
void rk_job_io_send_line(RkJobIo *io, const char *text);

/** Writes the queued input, as far as the job takes it. */
void rk_job_io_flush(RkJobIo *io);

/**
 * Returns whole lines of output, or NULL. An unfinished line is returned once it has waited for a
 * moment, or with @is_last. Call rk_job_io_acknowledge() after showing them.
 */
GString *rk_job_io_read(RkJobIo *io, bool is_last);
void rk_job_io_acknowledge(const RkJobIo *io);

/** Returns @output as a C string, with spaces for its zero bytes. */
char *rk_job_output_to_text(const GString *output);

/** Returns the next message on a forwarder's @socket. NULL with EAGAIN means that none has come. */
GString *rk_job_output_receive(int socket);
