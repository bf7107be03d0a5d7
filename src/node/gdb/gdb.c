#include "node/gdb/gdb.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "common/base/text.h"
#include "node/doctor/machine.h"
#include "node/recovery/library.h"
#include "node/target/proc.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#define STALL_US (5 * G_TIME_SPAN_SECOND)
#define CHECK_US (500 * G_TIME_SPAN_MILLISECOND)
// The time limit for one command, even if gdb is busy. It is shorter than the front end's timeout.
#define COMMAND_US (100 * G_TIME_SPAN_SECOND)

enum {
    MAX_CONSOLE_BYTES = 64 << 20,
    EXIT_POLL_US = 1000,
    KEPT_FD = 3,
    IDLE_SHARE = 20, // A gdb that uses less than one part in this many of a core is idle.
};

struct RkGdb {
    GPid pid;
    int fd;                    // Its stdin and stdout.
    int library;               // The file that it has preloaded, or -1.
    int loader_file;           // Or -1.
    RkLoaderLink *loader_link; // That file's contents, or NULL.
    GString *input, *output;   // What it has yet to read, and its unfinished line.
    GQueue calls;              // Those in progress, oldest first; NULL for one that nobody awaits.
    uint32_t n_sent;
    uint64_t version;
    const char *call_refusal; // NULL unless calls were forbidden.
    bool are_calls_off;       // By rk_gdb_forbid_calls(), or by the user.
    bool is_read_only;
    bool is_stalled;
    bool is_out_of_memory; // By its own account.
    int64_t oom_kills;     // The count when it started.
    int64_t answered_us, worked_us, cpu_us;
    RkTask *reader;
    RkCondition has_input; // For the reader: gdb's socket was too full to take all of @input.
    RkCondition has_printed;
    RkGdbListener listener;
    void *data;
};

static void call_free(gpointer data)
{
    RkMiCall *call = data;
    GList *awaited = call->result || call->error ? NULL : g_queue_find(&call->gdb->calls, call);
    if (awaited) {
        awaited->data = NULL;
    }
    json_decref(call->result);
    g_free(call->error);
    g_string_free(call->console, true);
    g_free(call);
}

RkMiBatch *rk_mi_batch_new(void)
{
    return g_ptr_array_new_with_free_func(call_free);
}

RkMiCall *rk_mi_batch_add_failure(RkMiBatch *batch, RkGdb *gdb, void *owner, const char *error)
{
    RkMiCall failed = {gdb, owner, .error = g_strdup(error), .console = g_string_new(NULL)};
    g_ptr_array_add(batch, g_memdup2(&failed, sizeof failed));
    return batch->pdata[batch->len - 1];
}

static char *describe_trouble(const RkGdb *gdb)
{
    return gdb->fd < 0 ? g_strdup("its gdb has ended")
                       : g_strdup_printf("its gdb (process %d on %s) does not answer", gdb->pid,
                                         g_get_host_name());
}

static void fail_calls(RkGdb *gdb)
{
    for (GList *link = gdb->calls.head; link; link = link->next) {
        RkMiCall *call = g_steal_pointer(&link->data);
        if (call) {
            call->error = describe_trouble(gdb);
        }
    }
}

static void flush(RkGdb *gdb)
{
    ssize_t sent = send(gdb->fd, gdb->input->str, gdb->input->len, MSG_DONTWAIT | MSG_NOSIGNAL);
    // If gdb has gone, the reader learns that from the end of its output.
    g_string_erase(gdb->input, 0, sent < 0 && errno != EAGAIN ? -1 : MAX(sent, 0));
}

RkMiCall *rk_gdb_send(RkGdb *gdb, RkMiBatch *batch, void *owner, const char *format, ...)
{
    RkMiCall *call = NULL;
    if (batch) {
        call = g_memdup2(&(RkMiCall){gdb, owner, .console = g_string_new(NULL)}, sizeof *call);
        g_ptr_array_add(batch, call);
    }
    // Fail at once if gdb is gone or stalled. A queued command would run later, after its caller
    // had given up.
    if (gdb->fd < 0 || (gdb->is_stalled && call)) {
        if (call) {
            call->error = describe_trouble(gdb);
        }
        return call;
    }
    if (g_queue_is_empty(&gdb->calls)) {
        gdb->answered_us = gdb->worked_us = g_get_monotonic_time();
    }
    g_queue_push_tail(&gdb->calls, call);
    g_string_append_printf(gdb->input, "%u", ++gdb->n_sent);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(gdb->input, format, arguments);
    va_end(arguments);
    g_string_append_c(gdb->input, '\n');
    flush(gdb);
    if (gdb->input->len > 0) {
        rk_condition_notify(&gdb->has_input);
    }
    return call;
}

// cuda-gdb 13 does not answer a -target-attach that succeeds. The next answer shows that it is
// done.
static void pass_unanswered(RkGdb *gdb, uint32_t token)
{
    while (token <= gdb->n_sent && token > gdb->n_sent - gdb->calls.length + 1) {
        RkMiCall *call = g_queue_pop_head(&gdb->calls);
        if (call) {
            call->result = json_object();
        }
    }
}

static void take_record(RkGdb *gdb, const RkMiRecord *record)
{
    pass_unanswered(gdb, record->kind == '^' ? record->token : 0);
    RkMiCall *call = g_queue_peek_head(&gdb->calls);
    bool is_oldest = gdb->calls.length > 0 && record->token == gdb->n_sent - gdb->calls.length + 1;
    if (record->kind == '~' && call && call->console->len < MAX_CONSOLE_BYTES) {
        g_string_append(call->console, json_string_value(record->values));
    } else if (record->kind == '~' && call) {
        call->is_cut = true;
    } else if (record->kind == '^' && is_oldest) {
        g_queue_pop_head(&gdb->calls);
        gdb->answered_us = g_get_monotonic_time();
        gdb->is_stalled = false;
        const char *message = rk_mi_text(record->values, "msg");
        bool needs_calls = message && strstr(message, "may-call-functions is off");
        bool needs_write = message && g_str_has_prefix(message, "Writing to memory is not allowed");
        if (gdb->call_refusal && needs_calls) {
            message = gdb->call_refusal;
        } else if (gdb->is_read_only && (needs_calls || needs_write)) {
            message = needs_calls ? RK_GDB_WOULD_CALL : RK_GDB_WOULD_ASSIGN;
        }
        if (call && g_str_equal(record->name, "error")) {
            call->needs_calls = needs_calls;
            call->needs_write = needs_write;
            call->error = g_strdup(message ? message : "gdb gave no reason");
        } else if (call) {
            call->result = json_incref(record->values);
        }
    } else if (record->kind == '=' &&
               g_strcmp0(rk_mi_text(record->values, "param"), "may-call-functions") == 0) {
        gdb->are_calls_off = g_strcmp0(rk_mi_text(record->values, "value"), "off") == 0;
    } else if (record->kind != '~' && gdb->listener) {
        // Console text before a *stopped record describes that stop, and not the current command.
        if (call && g_str_equal(record->name, "stopped")) {
            g_string_truncate(call->console, 0);
        }
        gdb->listener(gdb, record, gdb->data);
    }
}

static void take_output(RkGdb *gdb)
{
    char bytes[65536];
    ssize_t size = recv(gdb->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN)) {
        rk_close(&gdb->fd);
        fail_calls(gdb);
        return;
    }
    if (size > 0) {
        gdb->worked_us = g_get_monotonic_time();
        g_string_append_len(gdb->output, bytes, size);
    }
    char *line = gdb->output->str;
    for (char *end; (end = memchr(line, '\n', gdb->output->str + gdb->output->len - line));
         line = end + 1) {
        *end = '\0';
        // These are gdb's own words, on its log stream.
        gdb->is_out_of_memory |=
            *line == '&' && (strstr(line, "virtual memory exhausted") || strstr(line, "bad_alloc"));
        RkMiRecord record;
        if (rk_mi_parse(line, &record)) {
            take_record(gdb, &record);
            json_decref(record.values);
        }
    }
    g_string_erase(gdb->output, 0, line - gdb->output->str);
}

static void run_reader(void *data)
{
    RkGdb *gdb = data;
    while (gdb->fd >= 0 && !rk_task_is_cancelled()) {
        GPollFD socket = {gdb->fd,
                          G_IO_IN | G_IO_HUP | G_IO_ERR | (gdb->input->len ? G_IO_OUT : 0)};
        rk_wait((RkWakeUp){&socket, 1, &gdb->has_input, .is_cancellable = true}, RK_NO_DEADLINE);
        if (socket.revents & G_IO_OUT) {
            flush(gdb);
        }
        if (socket.revents & ~G_IO_OUT) {
            take_output(gdb);
            rk_condition_notify(&gdb->has_printed);
        }
    }
}

RkCondition *rk_gdb_activity(RkGdb *gdb)
{
    return &gdb->has_printed;
}

bool rk_gdb_is_connected(const RkGdb *gdb)
{
    return gdb->fd >= 0;
}

static int64_t read_cpu_us(const RkGdb *gdb)
{
    clockid_t clock;
    struct timespec used = {0};
    if (clock_getcpuclockid(gdb->pid, &clock) == 0) {
        clock_gettime(clock, &used);
    }
    return used.tv_sec * G_TIME_SPAN_SECOND + used.tv_nsec / 1000;
}

int64_t rk_gdb_read_busy_us(const RkGdb *gdb)
{
    // Its second number is the wait, in nanoseconds. Some kernels lack the file.
    g_autofree char *schedstat = rk_proc_read(gdb->pid, "schedstat", NULL);
    const char *waited = schedstat ? strchr(schedstat, ' ') : NULL;
    return read_cpu_us(gdb) + (waited ? g_ascii_strtoll(waited, NULL, 10) / 1000 : 0);
}

// Does what Ctrl-C does in a plain gdb. A gdb that is stopped would get the signal only once it
// runs again, perhaps when it has just resumed a rank, which the signal would then end.
static void send_sigint(const RkGdb *gdb)
{
    RkProcStat stat;
    if (rk_proc_stat(gdb->pid, &stat) && !strchr("Tt", stat.state)) {
        kill(gdb->pid, SIGINT);
    }
}

// Gives up on a gdb that neither answers nor computes. Silence alone proves nothing, since reading
// symbols takes long and prints nothing.
static void check_for_stall(RkGdb *gdb)
{
    int64_t now_us = g_get_monotonic_time();
    if (now_us - gdb->worked_us < CHECK_US) {
        return;
    }
    RkProcStat stat;
    int64_t cpu_us = read_cpu_us(gdb);
    if (cpu_us != gdb->cpu_us || (rk_proc_stat(gdb->pid, &stat) && strchr("RD", stat.state))) {
        gdb->worked_us = now_us;
    }
    gdb->cpu_us = cpu_us;
    if (now_us - gdb->worked_us > STALL_US || now_us - gdb->answered_us > COMMAND_US) {
        gdb->is_stalled = true;
        fail_calls(gdb);
        rk_condition_notify(&gdb->has_printed);
        send_sigint(gdb); // It may wait for a function that the user called.
    }
}

// When a command was first found running after its task had been cancelled.
typedef struct {
    int64_t at_us, cpu_us;
} Cancellation;

// A gdb that computes is interrupted soon. One that is idle is waiting for a function that the user
// has called. That gets time to return, since it would be abandoned with its locks held.
static void interrupt(RkMiCall *call, Cancellation *since)
{
    RkGdb *gdb = call->gdb;
    if (call != g_queue_peek_head(&gdb->calls)) {
        return;
    }
    Cancellation now = {g_get_monotonic_time(), read_cpu_us(gdb)};
    *since = since->at_us ? *since : now;
    int64_t waited_us = now.at_us - since->at_us;
    bool computes = (now.cpu_us - since->cpu_us) * IDLE_SHARE > waited_us;
    if (waited_us >= (computes ? CHECK_US : STALL_US)) {
        call->is_interruptible = false;
        send_sigint(gdb);
    }
}

void rk_mi_batch_await(const RkMiBatch *batch)
{
    RK_FOREACH (RkMiCall, call, batch) {
        Cancellation since = {0};
        while (!call->result && !call->error) {
            if (!rk_condition_wait(&call->gdb->has_printed, g_get_monotonic_time() + CHECK_US)) {
                check_for_stall(call->gdb);
            }
            if (!call->result && !call->error && call->is_interruptible && rk_task_is_cancelled()) {
                interrupt(call, &since);
            }
        }
    }
}

static void prepare_gdb(gpointer unused G_GNUC_UNUSED)
{
    rk_offer_to_oom_killer(true);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGPIPE, SIG_IGN); // It has to finish detaching after we have gone.
}

// Returns how a gdb that has closed its files has ended, which it does a moment later.
static siginfo_t await_exit(const RkGdb *gdb, int64_t deadline_us)
{
    siginfo_t end = {0};
    while (waitid(P_PID, gdb->pid, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && !end.si_pid &&
           g_get_monotonic_time() < deadline_us) {
        rk_sleep_until(g_get_monotonic_time() + EXIT_POLL_US);
    }
    return end;
}

static bool was_killed(const RkGdb *gdb)
{
    siginfo_t end =
        gdb->fd < 0 ? await_exit(gdb, g_get_monotonic_time() + STALL_US) : (siginfo_t){0};
    return end.si_code == CLD_KILLED && end.si_status == SIGKILL;
}

const char *rk_gdb_explain_end(const RkGdb *gdb)
{
    if (gdb->is_out_of_memory) {
        return rk_text_intern(rk_shortage_describe(RK_SHORTAGE_MEMORY).text);
    }
    if (was_killed(gdb)) {
        return rk_shortage_explain_kill(gdb->oom_kills);
    }
    // Mostly it crashes without a word.
    return gdb->fd < 0 && rk_is_memory_limited()
               ? rk_text_intern_printf("perhaps %s", rk_shortage_describe(RK_SHORTAGE_MEMORY).text)
               : NULL;
}

static bool check_version(RkGdb *gdb, const char *program, GError **error)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = rk_gdb_send(gdb, batch, NULL, "-data-evaluate-expression $_gdb_major");
    rk_mi_batch_await(batch);
    gdb->version = rk_mi_number(call->result, "value");
    if (was_killed(gdb)) {
        return rk_fail(
            error, RK_ERROR_TARGET,
            "%s on %s was killed as it started; see whether that host is short of memory", program,
            g_get_host_name());
    }
    const char *shortage = gdb->version ? NULL : rk_gdb_explain_end(gdb);
    if (shortage) {
        return rk_fail(error, RK_ERROR_TARGET, "%s on %s did not start, and %s", program,
                       g_get_host_name(), shortage);
    }
    return gdb->version >= RK_OLDEST_GDB ||
           rk_fail(error, RK_ERROR_SYSTEM,
                   "%s on %s is not gdb %d or later; name a newer one with --debugger", program,
                   g_get_host_name(), RK_OLDEST_GDB);
}

static void open_loader_link(RkGdb *gdb)
{
    gdb->loader_file = gdb->library >= 0 ? memfd_create("rankle-loader", MFD_CLOEXEC) : -1;
    void *link = ftruncate(gdb->loader_file, sizeof(RkLoaderLink)) == 0
                     ? mmap(NULL, sizeof(RkLoaderLink), PROT_READ | PROT_WRITE, MAP_SHARED,
                            gdb->loader_file, 0)
                     : MAP_FAILED;
    gdb->loader_link = link == MAP_FAILED ? NULL : link;
}

static void close_shared_files(RkGdb *gdb)
{
    if (gdb->loader_link) {
        munmap(gdb->loader_link, sizeof *gdb->loader_link);
    }
    rk_close(&gdb->loader_file);
    rk_close(&gdb->library);
}

static GStrv make_environment(const RkGdb *gdb)
{
    // With PYTHONUNBUFFERED set, gdb writes its output a byte at a time.
    GStrv environment = g_environ_unsetenv(g_get_environ(), "PYTHONUNBUFFERED");
    // glibc would reserve 64 MiB for each of gdb's threads.
    if (rk_is_memory_limited()) {
        environment = g_environ_setenv(environment, "MALLOC_ARENA_MAX", "1", false);
    }
    const char *others = g_getenv("LD_PRELOAD");
    // Through our own descriptor, so that a script that starts gdb may close those it inherits.
    g_autofree char *list = g_strdup_printf(
        "%s%s%s/proc/%d/fd/%d", others ? others : "", others ? ":" : "",
        gdb->library >= 0 ? rk_recovery_list_dependencies() : "", getpid(), gdb->library);
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", getpid(), gdb->loader_file);
    environment =
        g_environ_setenv(environment, RK_LOADER_LINK_VARIABLE, gdb->loader_link ? link : "", true);
    return gdb->library < 0 ? environment : g_environ_setenv(environment, "LD_PRELOAD", list, true);
}

static RkGdb *start(RkGdbOptions options, RkGdbListener listener, void *data, GError **error)
{
    const char *program = options.program;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        rk_fail_errno(error, "cannot connect to %s", program);
        return NULL;
    }
    RkGdb started = {.fd = ends[0],
                     .oom_kills = rk_count_oom_kills(),
                     .library = options.preloads ? rk_recovery_open_library() : -1,
                     .listener = listener,
                     .data = data};
    char *isolation = "--early-init-eval-command=set python ignore-environment on";
    char *argv[] = {(char *)program,
                    "--interpreter=mi3",
                    "--nx",
                    "--quiet",
                    options.is_own ? isolation : NULL,
                    NULL};
    open_loader_link(&started);
    g_auto(GStrv) environment = make_environment(&started);
    // gdb starts without Python if its locale cannot spell the path of that Python.
    if (options.is_own && !g_str_is_ascii(program)) {
        environment = g_environ_setenv(environment, "LC_ALL", "C.UTF-8", true);
    }
    g_autoptr(GError) failure = NULL;
    bool ok = g_spawn_async_with_pipes_and_fds(
        NULL, (const char *const *)argv, (const char *const *)environment,
        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, prepare_gdb,
        NULL, ends[1], ends[1], -1, &options.kept_fd, &(int){KEPT_FD}, options.kept_fd >= 0,
        &started.pid, NULL, NULL, NULL, &failure);
    close(ends[1]);
    if (!ok) {
        close(ends[0]);
        close_shared_files(&started);
        if (g_error_matches(failure, G_SPAWN_ERROR, G_SPAWN_ERROR_FORK)) {
            g_set_error(error, RK_ERROR, RK_ERROR_SYSTEM, "cannot start %s on %s: Rankle %s",
                        program, g_get_host_name(),
                        rk_shortage_describe(RK_SHORTAGE_PROCESSES).text);
        } else {
            g_set_error(error, RK_ERROR, RK_ERROR_SYSTEM,
                        "%s is not to be found on %s; install it there, or name it with --debugger",
                        program, g_get_host_name());
        }
        return NULL;
    }
    started.input = g_string_new(NULL);
    started.output = g_string_new(NULL);
    RkGdb *gdb = g_memdup2(&started, sizeof started);
    gdb->reader = rk_task_start(run_reader, gdb);
    if (!check_version(gdb, program, error)) {
        kill(gdb->pid, SIGKILL);
        rk_gdb_free(gdb);
        return NULL;
    }
    return gdb;
}

RkGdb *rk_gdb_start(RkGdbOptions options, RkGdbListener listener, void *data, GError **error)
{
    g_autoptr(GError) failure = NULL;
    RkGdb *gdb = start(options, listener, data, &failure);
    // If gdb has failed to start, try again without the recovery library; but not if gdb was
    // killed, which the library did not cause.
    options.preloads &= !g_error_matches(failure, RK_ERROR, RK_ERROR_SYSTEM);
    return gdb ? gdb : start(options, listener, data, error);
}

uint64_t rk_gdb_version(const RkGdb *gdb)
{
    return gdb->version;
}

RkLoaderLink *rk_gdb_loader_link(const RkGdb *gdb)
{
    return gdb->loader_link;
}

void rk_gdb_forbid_calls(RkGdb *gdb, const char *refusal)
{
    gdb->call_refusal = refusal;
    gdb->are_calls_off = true;
    rk_gdb_send(gdb, NULL, NULL, "-gdb-set may-call-functions off");
}

void rk_gdb_suspend_calls(RkGdb *gdb, bool is_suspended)
{
    // gdb does not report a change by -gdb-set, so are_calls_off keeps its value.
    if (!gdb->are_calls_off) {
        rk_gdb_send(gdb, NULL, NULL, "-gdb-set may-call-functions %s", is_suspended ? "off" : "on");
    }
}

void rk_gdb_set_read_only(RkGdb *gdb, bool is_read_only)
{
    gdb->is_read_only = is_read_only;
    rk_gdb_suspend_calls(gdb, is_read_only);
}

bool rk_gdb_is_read_only(const RkGdb *gdb)
{
    return gdb->is_read_only;
}

void rk_gdb_hang_up(RkGdb *gdb)
{
    gdb->listener = NULL;
    fail_calls(gdb);
    shutdown(gdb->fd, SHUT_WR);
}

void rk_gdb_kill(RkGdb *gdb)
{
    if (gdb->fd >= 0) {
        kill(gdb->pid, SIGKILL);
    }
}

RkGdbEnd rk_gdb_await_end(RkGdb *gdb, int64_t deadline_us)
{
    while (gdb->fd >= 0) {
        if (!rk_condition_wait(&gdb->has_printed, gdb->is_stalled ? 0 : deadline_us) &&
            gdb->fd >= 0) {
            return RK_GDB_ALIVE;
        }
    }
    siginfo_t end = await_exit(gdb, deadline_us);
    if (!end.si_pid) {
        return RK_GDB_ALIVE;
    }
    return end.si_code == CLD_EXITED && end.si_status == 0 ? RK_GDB_QUIT : RK_GDB_DIED;
}

void rk_gdb_free(RkGdb *gdb)
{
    rk_task_stop(gdb->reader);
    rk_close(&gdb->fd);
    close_shared_files(gdb);
    waitpid(gdb->pid, NULL, WNOHANG);
    fail_calls(gdb);
    g_queue_clear(&gdb->calls);
    g_string_free(gdb->input, true);
    g_string_free(gdb->output, true);
    g_free(gdb);
}
