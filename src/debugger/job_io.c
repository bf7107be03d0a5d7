#include "debugger/job_io.h"

#include "base/error.h"
#include "base/scoped.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <string.h>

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

char *rk_job_io_read(RkJobIo *io, bool is_last)
{
    GString *text = io->unfinished;
    while (io->output >= 0 && text->len < MAX_READ_BYTES) {
        char bytes[4096];
        ssize_t size = read(io->output, bytes, sizeof bytes);
        if (size <= 0) {
            if (errno != EAGAIN) {
                rk_close(&io->output);
            }
            break;
        }
        // What is passed on is a C string.
        for (char *zero; (zero = memchr(bytes, '\0', size));) {
            *zero = ' ';
        }
        g_string_append_len(text, bytes, size);
        io->read_us = g_get_monotonic_time();
    }
    if (!text) {
        return NULL;
    }
    const char *end = strrchr(text->str, '\n');
    bool takes_all = is_last || (!end && text->len >= MAX_READ_BYTES) ||
                     g_get_monotonic_time() > io->read_us + LINE_PATIENCE_US;
    size_t length = takes_all ? text->len : end ? (size_t)(end + 1 - text->str) : 0;
    char *lines = length ? g_strndup(text->str, length) : NULL;
    g_string_erase(text, 0, (gssize)length);
    return lines;
}
