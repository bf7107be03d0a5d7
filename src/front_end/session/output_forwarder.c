#include "front_end/session/output_forwarder.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>

enum {
    // The descriptors that the forwarder is started with.
    TERMINAL_FD = 3,
    SESSION_FD = 4,
};

typedef struct {
    const char *app, *file;
    int session;     // The socket to the session; -1 once the session has gone.
    int stream;      // Our stdout or stderr; -1 if there is none, or it has broken.
    int opened_file; // -1 until it is needed.
    bool marks_lines;
} Forwarder;

char *rk_output_forwarder_name_file(const char *app, GPid launcher)
{
    g_autofree char *name = g_strdup_printf("rankle-output-%s-%d.txt", app, launcher);
    g_autofree char *folder =
        access(".", W_OK) == 0 ? g_get_current_dir() : g_strdup(g_get_home_dir());
    return g_build_filename(folder, name, NULL);
}

static void prepare_forwarder(gpointer unused G_GNUC_UNUSED)
{
    setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
}

bool rk_output_forwarder_start(RkJobIo *io, const char *app, const char *file,
                               RkForwarding forwarding, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        return rk_fail_errno(error, "cannot connect to a process for the job's output");
    }
    rk_autofd int ours = ends[0], theirs = ends[1];
    // The first message has the line that we have begun to read. It is sent with the final zero,
    // since an empty message would look like the end.
    if (send(ours, io->unfinished->str, io->unfinished->len + 1, MSG_DONTWAIT) < 0) {
        return rk_fail_errno(error, "cannot hand the job's output over");
    }
    g_autofree char *number = g_strdup_printf("%d", forwarding);
    const char *argv[] = {"/proc/self/exe", "rankle", "forward-output", number, app, file, NULL};
    // The reader of our stdout or stderr waits for as long as the forwarder holds that stream.
    GSpawnFlags flags = G_SPAWN_FILE_AND_ARGV_ZERO |
                        (forwarding == RK_FORWARD_TO_STDOUT ? 0 : G_SPAWN_STDOUT_TO_DEV_NULL) |
                        (forwarding == RK_FORWARD_TO_STDERR ? 0 : G_SPAWN_STDERR_TO_DEV_NULL);
    if (!g_spawn_async_with_pipes_and_fds(NULL, argv, NULL, flags, prepare_forwarder, NULL, -1, -1,
                                          -1, (int[]){io->output, theirs},
                                          (int[]){TERMINAL_FD, SESSION_FD}, 2, NULL, NULL, NULL,
                                          NULL, error)) {
        return false;
    }
    if (dup3(ours, io->output, O_CLOEXEC) < 0) {
        return rk_fail_errno(error, "cannot hand the job's output over");
    }
    io->is_forwarded = true;
    g_string_truncate(io->unfinished, 0);
    rk_condition_notify(&io->changed);
    return true;
}

// Returns how many of the @size bytes it has written.
static size_t write_all(int fd, const char *bytes, size_t size)
{
    size_t done = 0;
    while (fd >= 0 && done < size) {
        ssize_t written = write(fd, bytes + done, size - done);
        if (written < 0 && errno != EAGAIN && errno != EINTR) {
            break;
        }
        if (written < 0) {
            rk_wait_for_fd(fd, G_IO_OUT, RK_NO_DEADLINE);
        }
        done += MAX(written, 0);
    }
    return done;
}

static GString *mark_lines(const char *app, const GString *output)
{
    g_autofree char *text = rk_job_output_to_text(output);
    g_auto(GStrv) lines = rk_text_printable_lines(text);
    GString *marked = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        g_string_append_printf(marked, "<%s> %s\n", app, *line);
    }
    return marked;
}

// If the file cannot be written either, the output is dropped: the job must not notice.
static void print_output(Forwarder *forwarder, const GString *output)
{
    g_autoptr(GString) marked = forwarder->marks_lines ? mark_lines(forwarder->app, output) : NULL;
    const GString *text = marked ? marked : output;
    size_t done = write_all(forwarder->stream, text->str, text->len);
    if (done == text->len) {
        return;
    }
    forwarder->stream = -1;
    if (forwarder->opened_file < 0) {
        forwarder->opened_file = open(forwarder->file, O_WRONLY | O_CREAT | O_APPEND, 0666);
    }
    write_all(forwarder->opened_file, text->str + done, text->len - done);
}

// Returns whether the session has shown @output.
static bool send_to_session(Forwarder *forwarder, const GString *output)
{
    char acknowledgement;
    if (send(forwarder->session, output->str, output->len, MSG_NOSIGNAL) < 0 ||
        recv(forwarder->session, &acknowledgement, 1, 0) != 1) {
        rk_close(&forwarder->session);
    }
    return forwarder->session >= 0;
}

bool rk_output_forwarder_run(char **arguments, GError **error)
{
    GString *unfinished = g_strv_length(arguments) == 3 ? rk_job_output_receive(SESSION_FD) : NULL;
    if (!unfinished) {
        return rk_fail(error, RK_ERROR_USAGE, "only `rankle debug` starts this command");
    }
    g_string_truncate(unfinished, unfinished->len - 1);
    RkForwarding forwarding = (RkForwarding)g_ascii_strtoull(arguments[0], NULL, 10);
    int stream = forwarding == RK_FORWARD_TO_STDOUT   ? STDOUT_FILENO
                 : forwarding == RK_FORWARD_TO_STDERR ? STDERR_FILENO
                                                      : -1;
    Forwarder forwarder = {.app = arguments[1],
                           .file = arguments[2],
                           .session = SESSION_FD,
                           .stream = stream,
                           .opened_file = -1,
                           .marks_lines = stream == STDOUT_FILENO || isatty(stream)};
    RkJobIo io = {-1, TERMINAL_FD, g_string_new(NULL), unfinished,
                  .read_us = g_get_monotonic_time()};
    while (io.output >= 0 || io.unfinished->len > 0) {
        rk_job_io_wait(&io);
        g_autoptr(GString) output = rk_job_io_read(&io, false);
        if (output && forwarding == RK_FORWARD_TO_FILE) {
            print_output(&forwarder, output);
            send_to_session(&forwarder, output);
        } else if (output && !send_to_session(&forwarder, output)) {
            print_output(&forwarder, output);
        }
    }
    rk_job_io_clear(&io);
    return true;
}
