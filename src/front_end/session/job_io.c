#include "front_end/session/job_io.h"

#include "common/base/error.h"
#include "common/base/scoped.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#define LINE_PATIENCE_US (200 * G_TIME_SPAN_MILLISECOND)

enum {
    MAX_READ_BYTES = 1 << 16,
};

static void prepare_launch(gpointer unused G_GNUC_UNUSED)
{
    setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

GPid rk_job_io_start(RkJobIo *io, char **argv, char **environment, const char *folder,
                     bool shares_stdin, GError **error)
{
    *io = (RkJobIo){-1, -1, g_string_new(NULL), g_string_new(NULL)};
    rk_autofd int terminal = -1;
    struct termios raw = {0};
    cfmakeraw(&raw);
    cfsetspeed(&raw, B38400);
    if (openpty(&io->output, &terminal, NULL, &raw, NULL) != 0) {
        rk_fail_errno(error, "cannot open a terminal for the job's output");
        return 0;
    }
    fcntl(io->output, F_SETFD, FD_CLOEXEC);
    fcntl(io->output, F_SETFL, O_NONBLOCK);
    GPid pid = 0;
    g_autoptr(GError) failure = NULL;
    if (!g_spawn_async_with_pipes_and_fds(
            folder, (const char **)argv, (const char **)environment,
            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH_FROM_ENVP |
                (shares_stdin ? G_SPAWN_CHILD_INHERITS_STDIN : 0),
            prepare_launch, NULL, -1, terminal, terminal, NULL, NULL, 0, &pid,
            shares_stdin ? NULL : &io->input, NULL, NULL, &failure)) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "cannot run %s: %s", argv[0],
                    failure->code == G_SPAWN_ERROR_NOENT ? "there is no such program"
                                                         : failure->message);
    }
    fcntl(io->input, F_SETFL, O_NONBLOCK);
    return pid;
}

void rk_job_io_clear(RkJobIo *io)
{
    if (io->unsent) {
        rk_close(&io->input);
        rk_close(&io->output);
        g_string_free(io->unsent, true);
        g_string_free(io->unfinished, true);
    }
    *io = (RkJobIo){-1, -1};
}

void rk_job_io_wait(RkJobIo *io)
{
    bool has_input = io->unsent && io->unsent->len > 0;
    bool has_unfinished = io->unfinished && io->unfinished->len > 0;
    GPollFD fds[] = {{io->output, G_IO_IN | G_IO_HUP | G_IO_ERR},
                     {has_input ? io->input : -1, G_IO_OUT | G_IO_HUP | G_IO_ERR}};
    rk_wait((RkWakeUp){fds, G_N_ELEMENTS(fds), &io->changed, .is_cancellable = true},
            has_unfinished ? io->read_us + LINE_PATIENCE_US : RK_NO_DEADLINE);
}

bool rk_job_io_check_input(const RkJobIo *io, GError **error)
{
    return (io->input >= 0 && !io->ends_input) ||
           rk_fail(error, RK_ERROR_USAGE,
                   "this job's stdin is closed, or was not given to it by Rankle");
}

void rk_job_io_send_line(RkJobIo *io, const char *text)
{
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    rk_job_io_send(io, line, strlen(line), false);
}

void rk_job_io_send(RkJobIo *io, const char *bytes, size_t size, bool is_last)
{
    g_string_append_len(io->unsent, bytes, (gssize)size);
    io->ends_input = is_last;
    rk_job_io_flush(io);
    rk_condition_notify(&io->changed);
}

void rk_job_io_flush(RkJobIo *io)
{
    if (io->input < 0) {
        return;
    }
    ssize_t sent = write(io->input, io->unsent->str, io->unsent->len);
    g_string_erase(io->unsent, 0, MAX(sent, 0));
    if ((sent < 0 && errno != EAGAIN) || (io->ends_input && io->unsent->len == 0)) {
        rk_close(&io->input);
    }
}

GString *rk_job_output_receive(int socket)
{
    errno = 0;
    ssize_t size = recv(socket, NULL, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
    if (size <= 0) {
        return NULL;
    }
    GString *message = g_string_set_size(g_string_new(NULL), size);
    recv(socket, message->str, size, MSG_DONTWAIT);
    return message;
}

static GString *read_from_terminal(RkJobIo *io, bool is_last)
{
    GString *text = io->unfinished;
    while (io->output >= 0 && text->len < MAX_READ_BYTES) {
        char bytes[4096];
        ssize_t size = read(io->output, bytes, sizeof bytes);
        if (size <= 0) {
            if (size == 0 || errno != EAGAIN) {
                rk_close(&io->output);
            }
            break;
        }
        g_string_append_len(text, bytes, size);
        io->read_us = g_get_monotonic_time();
    }
    const char *end = memrchr(text->str, '\n', text->len);
    bool takes_all = is_last || io->output < 0 || (!end && text->len >= MAX_READ_BYTES) ||
                     g_get_monotonic_time() >= io->read_us + LINE_PATIENCE_US;
    gssize length = takes_all ? (gssize)text->len : end ? end + 1 - text->str : 0;
    GString *lines = length ? g_string_new_len(text->str, length) : NULL;
    g_string_erase(text, 0, length);
    rk_condition_notify(&io->changed);
    return lines;
}

GString *rk_job_io_read(RkJobIo *io, bool is_last)
{
    if (!io->is_forwarded) {
        return io->unfinished ? read_from_terminal(io, is_last) : NULL;
    }
    GString *lines = rk_job_output_receive(io->output);
    if (!lines && errno != EAGAIN) {
        rk_close(&io->output);
    }
    return lines;
}

void rk_job_io_acknowledge(const RkJobIo *io)
{
    if (io->is_forwarded) {
        send(io->output, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
}

char *rk_job_output_to_text(const GString *output)
{
    char *text = g_memdup2(output->str, output->len + 1);
    for (char *zero = text; (zero = memchr(zero, '\0', text + output->len - zero));) {
        *zero = ' ';
    }
    return text;
}
