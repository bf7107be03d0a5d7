#include "session/run.h"

#include "base/duration.h"
#include "base/scoped.h"
#include "session/hang_check.h"
#include "session/launch.h"
#include "session/run_control.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#define ROUND_US (500 * G_TIME_SPAN_MILLISECOND)

// A report waits this long for the launcher's own last words, so that the log ends with the cause.
#define LAST_WORDS_US (3 * G_TIME_SPAN_SECOND)

// For this long after Ctrl-C, ranks that exit or are killed do what the user asked for.
#define INTERRUPTION_US (30 * G_TIME_SPAN_SECOND)

#define STRAGGLER_PATIENCE_US G_TIME_SPAN_SECOND
#define STRAGGLER_POLL_US (5 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    const RkRunOptions *options;
    RkWatch *watch;
    RkSignalRelay *signals;
    RkIncidents incidents;
    int control;
    pid_t launch;
    int64_t round_at_us, interrupted_until_us;
    bool has_failed, was_ended;
} Run;

static void take_failure(Run *run, const json_t *message)
{
    g_autoptr(RkReport) report = rk_watch_read_failure(run->watch, message);
    if (!report) {
        return;
    }
    uint32_t job = rk_message_number(message, "job");
    const RkFailure *failure = &g_array_index(report->failures, RkFailure, 0);
    if (failure->later) {
        rk_incidents_add_later(&run->incidents, job, failure);
    } else if (g_get_monotonic_time() > run->interrupted_until_us ||
               g_str_equal(report->outcome, "crash")) {
        bool is_termination = g_str_equal(failure->kind, "terminated");
        run->has_failed |= json_is_true(json_object_get(message, "decides")) && !is_termination;
        rk_incidents_add(&run->incidents, job, g_steal_pointer(&report),
                         is_termination ? 0 : LAST_WORDS_US);
        rk_incidents_write_cores(&run->incidents, run->watch);
    }
}

static void take_failures(Run *run)
{
    for (json_t *message; (message = g_queue_pop_head(&run->watch->failures));) {
        take_failure(run, message);
        rk_watch_resume(run->watch, message);
        json_decref(message);
    }
}

static void take_signals(Run *run)
{
    pid_t sender;
    for (int number; (number = rk_signal_relay_next(run->signals, &sender));) {
        if (number == SIGTERM) {
            rk_watch_ask(run->watch,
                         json_pack("{s:s, s:i, s:i}", "type", "terminate", "signal", number,
                                   "sender", sender),
                         NULL);
            take_failures(run);
        } else if (number == SIGINT) {
            run->interrupted_until_us = g_get_monotonic_time() + INTERRUPTION_US;
        } else if (number == SIGCONT) {
            g_ptr_array_set_size(run->watch->jobs, 0); // Time spent suspended is no standstill.
        }
        rk_signal_relay_forward(run->signals, number, run->launch);
    }
}

static void check_for_hang(Run *run)
{
    uint32_t job;
    RkReport *report = rk_check_for_hang(run->watch, run->options->hang_after_us, &job);
    run->round_at_us = g_get_monotonic_time() + ROUND_US;
    if (!report) {
        return;
    }
    RkOnHang on_hang = run->options->on_hang;
    run->was_ended =
        on_hang == RK_ON_HANG_KILL ||
        (on_hang == RK_ON_HANG_DEFAULT && g_str_equal(report->verdict->certainty, "proven"));
    rk_incidents_add(&run->incidents, job, report, run->was_ended ? LAST_WORDS_US : 0);
    rk_incidents_write_cores(&run->incidents, run->watch);
    if (run->was_ended) {
        rk_watch_dismiss_agent(run->watch);
        rk_close(&run->control);
        rk_launch_end(run->launch);
    } else {
        rk_incidents_say(&run->incidents, "the job goes on; --on-hang kill would end it");
    }
}

static void take_turn(Run *run)
{
    RkWatch *watch = run->watch;
    struct pollfd sources[] = {{run->control, POLLIN},
                               {watch->agent ? watch->agent->fd : -1, POLLIN},
                               {rk_signal_relay_fd(run->signals), POLLIN}};
    poll(sources, G_N_ELEMENTS(sources), rk_duration_ms_until(run->round_at_us));
    take_signals(run);
    rk_watch_receive(watch);
    take_failures(run);
    if (sources[0].revents && rk_run_control_serve(run->control, watch)) {
        rk_incidents_say(&run->incidents, "the job is released, and no longer watched");
        rk_close(&run->control);
    }
    if (g_get_monotonic_time() >= run->round_at_us) {
        check_for_hang(run);
    }
    take_failures(run);
    rk_incidents_show_due(&run->incidents);
    if (!watch->agent && run->control >= 0) {
        rk_incidents_say(&run->incidents, "the agent has gone; the job goes on, no longer watched");
        rk_close(&run->control);
    }
}

static bool has_unexplained_job(const RkWatch *watch)
{
    RK_FOREACH (const RkJobHistory, job, watch->jobs) {
        if (job->is_parallel && !job->has_failed) {
            return true;
        }
    }
    return false;
}

// Told of a fatal error, Hydra may return before any of the ranks that it kills has ended.
static void await_stragglers(Run *run)
{
    int64_t deadline_us = g_get_monotonic_time() + STRAGGLER_PATIENCE_US;
    for (;; g_usleep(STRAGGLER_POLL_US)) {
        rk_watch_take_round(run->watch, false);
        take_failures(run);
        if (!has_unexplained_job(run->watch) || g_get_monotonic_time() > deadline_us) {
            return;
        }
    }
}

static int follow(Run *run)
{
    rk_watch_ask(run->watch, json_pack("{s:s, s:i}", "type", "launched", "pid", run->launch), NULL);
    run->round_at_us = g_get_monotonic_time() + ROUND_US;
    int wait_status;
    while (!rk_signal_relay_reap(run->signals, run->launch, &wait_status)) {
        take_turn(run);
    }
    int status = WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    if (status != 0) {
        await_stragglers(run);
    }
    g_autoptr(json_t) last = rk_watch_call(
        run->watch, json_pack("{s:s, s:i}", "type", "finish", "status", status), NULL);
    take_failures(run);
    rk_watch_dismiss_agent(run->watch);
    rk_incidents_finish(&run->incidents, rk_message_number(last, "size"), wait_status,
                        run->was_ended);
    if (run->was_ended) {
        rk_incidents_say(&run->incidents, "the job was ended; --on-hang report would leave it");
        return W_EXITCODE(RK_EXIT_HANG_ENDED, 0);
    }
    return wait_status == 0 && run->has_failed ? W_EXITCODE(RK_EXIT_RANK_FAILED, 0) : wait_status;
}

// Otherwise a socket of ours would get the number of a stream that the user has closed.
static void reserve_streams(void)
{
    int fd;
    do {
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    } while (fd >= 0 && fd <= STDERR_FILENO);
    rk_close(&fd);
}

static bool start(Run *run, int *status, GError **error)
{
    reserve_streams();
    if (!rk_run_folder_init(&run->incidents.folder, run->options->folder, error) ||
        !(run->signals = rk_signal_relay_new(error)) ||
        !(run->watch = rk_watch_new(run->options->program, error)) ||
        (run->control = rk_run_control_listen(run->watch, error)) < 0) {
        return false;
    }
    g_auto(GStrv) environment = rk_launch_environment(run->watch->address, error);
    run->launch = environment ? rk_launch_start(run->options->launch, environment, run->signals,
                                                status, error)
                              : -1;
    return run->launch > 0;
}

int rk_run(const RkRunOptions *options, RkVoice voice, GError **error)
{
    Run run = {options, .incidents = {voice, .cores_left = options->cores}, .control = -1};
    int status = RK_EXIT_OWN_FAILURE;
    int wait_status = start(&run, &status, error) ? follow(&run) : W_EXITCODE(status, 0);
    rk_close(&run.control);
    g_clear_pointer(&run.watch, rk_watch_free);
    g_clear_pointer(&run.signals, rk_signal_relay_free);
    rk_incidents_clear(&run.incidents);
    return wait_status;
}
