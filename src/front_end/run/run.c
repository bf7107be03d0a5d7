#include "front_end/run/run.h"
#include "front_end/run/closed_container.h"

#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "common/base/streams.h"
#include "common/base/text.h"
#include "front_end/run/job_hold.h"
#include "front_end/run/run_status.h"
#include "front_end/watch/control_socket.h"
#include "front_end/watch/failure_report.h"
#include "front_end/watch/hang_check.h"
#include "front_end/watch/launch.h"
#include "front_end/watch/other_hosts.h"
#include "front_end/watch/standby.h"
#include "node/launchers/cuda_settings.h"
#include "node/launchers/launch_end.h"
#include "node/launchers/launch_line.h"

#include <sys/wait.h>

#define ROUND_US (500 * G_TIME_SPAN_MILLISECOND)

// A report waits this long for the launcher's own messages, so that the log ends with the cause.
#define LAUNCHER_OUTPUT_US (3 * G_TIME_SPAN_SECOND)

// For this long after Ctrl-C, ranks that exit or are killed do what the user asked for.
#define INTERRUPTION_US (30 * G_TIME_SPAN_SECOND)

#define LAST_RANKS_PATIENCE_US G_TIME_SPAN_SECOND
#define LAST_RANKS_POLL_US (5 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    const RkRunOptions *options;
    RkWatch *watch;
    RkSignalRelay *signals;
    RkIncidents incidents;
    RkHold hold;
    RkRecording *recording; // NULL unless ranks are recorded.
    RkOnHang on_hang;
    int control;
    pid_t launch;
    int64_t round_at_us, interrupted_until_us;
    RkRunStatus status;
    bool is_reaped; // The launch is gone, so no debugger could find the job by it.
} Run;

static bool is_of_launchs_own_job(const Run *run, const RkNode *node, const RkFailureEvent *event)
{
    return event->launcher &&
           rk_job_launcher_is(event->launcher, node == run->watch->agents->local_node, run->launch);
}

static void report_failure(Run *run, RkNode *node, const RkFailureEvent *event)
{
    // This is tested first, since the launcher may end while the other nodes are being read.
    bool is_own = event->is_parallel && is_of_launchs_own_job(run, node, event);
    g_autoptr(RkReport) report = rk_read_failure(run->watch, node, event);
    if (!report) {
        return;
    }
    const char *job = event->job;
    const RkFailure *failure = &g_array_index(report->failures, RkFailure, 0);
    if (failure->later) {
        rk_incidents_add_later(&run->incidents, job, failure);
    } else if (event->is_deliberate) {
        rk_incidents_add_deliberate(&run->incidents, g_steal_pointer(&report), is_own);
    } else if (g_get_monotonic_time() > run->interrupted_until_us ||
               report->outcome == RK_OUTCOME_CRASH) {
        bool is_termination = failure->kind == RK_VERDICT_TERMINATED;
        run->status.has_own_job_failed |= is_own && !is_termination;
        bool holds = run->options->debugs_crash && !run->hold.is_on && !run->is_reaped &&
                     report->outcome != RK_OUTCOME_KILLED && event->is_held;
        if (holds && failure->kind == RK_VERDICT_EXCEPTION) {
            run->watch->raised_job = job;
        }
        rk_incidents_add(&run->incidents, job, g_steal_pointer(&report),
                         is_termination || holds ? 0 : LAUNCHER_OUTPUT_US);
        rk_incidents_write_cores(&run->incidents, run->watch);
        if (holds) {
            rk_hold_begin(&run->hold, &run->incidents, run->watch, run->launch,
                          run->options->hold_us);
        }
    }
}

static void watch_other_hosts(Run *run, const RkRemoteLaunchEvent *event)
{
    g_autoptr(GError) error = NULL;
    if (!rk_watch_other_hosts(run->watch, event, &error)) {
        rk_incidents_say(&run->incidents, "%s", error->message);
    }
}

static void note_release(Run *run)
{
    rk_incidents_say(&run->incidents, "the job is released, and no longer watched");
    rk_close(&run->control);
}

static void take_failure(Run *run, const RkNodeEvent *event, const RkFailureEvent *failure)
{
    if (!event->is_consumed) {
        report_failure(run, event->node, failure);
    }
    if (failure->is_held && run->hold.is_on) {
        g_queue_push_tail(&run->hold.nodes, event->node);
    } else if (failure->is_held) {
        rk_watch_resume(run->watch, event->node);
    }
}

static void take_event(Run *run, const RkNodeEvent *event)
{
    const RkFailureEvent *failure = rk_message_as(event->message, &rk_failure_event_schema);
    const RkLastRankEvent *last_rank = rk_message_as(event->message, &rk_last_rank_event_schema);
    const RkRemoteLaunchEvent *launch =
        rk_message_as(event->message, &rk_remote_launch_event_schema);
    if (failure) {
        take_failure(run, event, failure);
    } else if (last_rank) {
        rk_watch_note_last_rank(run->watch, event->node, last_rank);
    } else if (launch) {
        watch_other_hosts(run, launch);
    } else if (event->message->role == RK_MESSAGE_REQUEST &&
               rk_control_socket_serve_remote(event, run->watch)) {
        note_release(run);
    }
}

static void take_events(Run *run)
{
    GQueue *events = &run->watch->agents->events;
    for (RkNodeEvent *event; (event = g_queue_pop_head(events)); rk_node_event_free(event)) {
        take_event(run, event);
    }
}

// An agent that a rank has started may end with that rank's step, which is no loss.
static void report_losses(Run *run)
{
    RK_FOREACH (RkNode, node, run->watch->agents->nodes) {
        bool matters = node->loss == RK_LOSS_NO_AGENT && node->host;
        RK_FOREACH (const RkJobHistory, job, run->watch->jobs) {
            matters |=
                node->loss && !job->has_failed && g_hash_table_contains(job->placement, node);
        }
        if (matters && !node->is_loss_reported) {
            node->is_loss_reported = true;
            rk_incidents_say(&run->incidents, "%s %s; its ranks are not watched", node->name,
                             node->reason);
        } else if (node->is_loss_reported && !node->loss) {
            node->is_loss_reported = false;
            rk_incidents_say(&run->incidents, "%s answers again", node->name);
        }
    }
}

static void take_signals(Run *run)
{
    pid_t sender;
    for (int number; (number = rk_signal_relay_next(run->signals, &sender));) {
        if (run->hold.debugger && (number == SIGTTIN || number == SIGTTOU)) {
            continue;
        }
        if ((number == SIGTERM || number == SIGINT) && !run->hold.debugger) {
            rk_hold_end(&run->hold, run->watch);
        }
        if (number == SIGTERM) {
            rk_watch_terminate(run->watch, number, sender);
            take_events(run);
        } else if (number == SIGINT) {
            run->interrupted_until_us = g_get_monotonic_time() + INTERRUPTION_US;
        } else if (number == SIGCONT && g_get_monotonic_time() > run->round_at_us + ROUND_US) {
            // Time spent suspended is no standstill. Slurm also sends this before each SIGTERM.
            g_ptr_array_set_size(run->watch->jobs, 0);
        }
        rk_signal_relay_forward(run->signals, number, run->launch);
    }
}

// A job that is one step of a script is ended alone, and the script goes on.
static void end_job(Run *run, const char *id)
{
    const RkJobHistory *job = rk_watch_find_job(run->watch, id);
    if (!job) {
        return;
    }
    run->incidents.was_job_ended |= run->incidents.job == id;
    if (rk_job_launcher_is(&job->launcher, job->is_launcher_local, run->launch)) {
        run->status.was_launch_ended = true;
        rk_watch_dismiss(run->watch);
        rk_close(&run->control);
        rk_launch_end(run->launch);
    } else {
        rk_run_status_note_ended_step(&run->status, &job->launcher, run->launch);
        rk_watch_end_step(run->watch, id);
    }
}

static void check_hold(Run *run)
{
    rk_watch_take_round(run->watch, false);
    run->round_at_us = g_get_monotonic_time() + ROUND_US;
    if (!rk_hold_is_over(&run->hold, run->watch)) {
        return;
    }
    const RkReport *report = run->incidents.report;
    bool has_debugger_joined = run->hold.has_debugger_joined;
    rk_hold_end(&run->hold, run->watch);
    // A job that has been released meanwhile is no longer ours to end.
    if (has_debugger_joined || !rk_watch_is_on(run->watch)) {
        g_ptr_array_set_size(run->watch->jobs, 0); // The user may have set it going again.
        return;
    }
    rk_incidents_say(&run->incidents, "no debugger has joined");
    if (report->failures->len == 0 && report->verdict->certainty == RK_CERTAINTY_PROVEN) {
        end_job(run, run->incidents.job);
    }
}

static void check_for_lingering(Run *run)
{
    const char *job = rk_check_for_lingering(run->watch, run->options->hang_after_us);
    if (!job) {
        return;
    }
    bool ends = run->on_hang == RK_ON_HANG_KILL;
    rk_incidents_say(
        &run->incidents,
        "the launcher has not ended the job after that failure, and the other ranks stand still%s",
        ends ? "" : "; --on-hang kill would end it");
    if (ends) {
        end_job(run, job);
    }
}

static void check_for_hang(Run *run)
{
    const char *job;
    bool is_hung;
    RkReport *report = rk_check_for_hang(run->watch, run->options->hang_after_us, &job, &is_hung);
    run->round_at_us = g_get_monotonic_time() + ROUND_US;
    if (!report) {
        check_for_lingering(run);
        return;
    }
    RkOnHang on_hang = run->on_hang;
    bool ends =
        (on_hang == RK_ON_HANG_KILL && is_hung) ||
        (on_hang == RK_ON_HANG_DEFAULT && report->verdict->certainty == RK_CERTAINTY_PROVEN);
    rk_incidents_add(&run->incidents, job, report, ends ? LAUNCHER_OUTPUT_US : 0);
    rk_incidents_write_cores(&run->incidents, run->watch);
    if (ends) {
        end_job(run, job);
    } else if (on_hang == RK_ON_HANG_DEBUG && is_hung) {
        run->on_hang = RK_ON_HANG_DEFAULT;
        rk_hold_begin(&run->hold, &run->incidents, run->watch, run->launch, run->options->hold_us);
    } else {
        rk_incidents_say(&run->incidents, "the job goes on%s",
                         is_hung ? "; --on-hang kill would end it" : "");
    }
}

static void wait_and_act(Run *run)
{
    RkWatch *watch = run->watch;
    GPollFD fds[] = {{run->control, G_IO_IN}, {rk_signal_relay_fd(run->signals), G_IO_IN}};
    rk_wait((RkWakeUp){fds, G_N_ELEMENTS(fds), &watch->agents->changed},
            watch->agents->events.length > 0 ? 0 : run->round_at_us);
    take_signals(run);
    take_events(run);
    if (fds[0].revents && rk_control_socket_serve(run->control, watch)) {
        note_release(run);
    }
    if (g_get_monotonic_time() >= run->round_at_us) {
        (run->hold.is_on ? check_hold : check_for_hang)(run);
    }
    take_events(run);
    rk_incidents_show_due(&run->incidents);
    if (!rk_watch_is_on(watch) && run->control >= 0) {
        rk_watch_dismiss(watch);
        RkNode *node = watch->agents->local_node;
        if (node->loss && !node->is_loss_reported) {
            node->is_loss_reported = true;
            rk_incidents_say(&run->incidents, "%s %s", node->name, node->reason);
        }
        rk_incidents_say(&run->incidents, "the agent has gone; the job goes on, no longer watched");
        rk_close(&run->control);
    }
    report_losses(run);
    rk_recording_follow(run->recording);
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

// After a fatal MPI error, Hydra may return before any of the ranks that it kills has ended.
static void await_last_ranks(Run *run)
{
    int64_t deadline_us = g_get_monotonic_time() + LAST_RANKS_PATIENCE_US;
    for (;; rk_sleep_until(g_get_monotonic_time() + LAST_RANKS_POLL_US)) {
        rk_watch_take_round(run->watch, false);
        take_events(run);
        if (!has_unexplained_job(run->watch) || g_get_monotonic_time() > deadline_us) {
            return;
        }
    }
}

static int as_shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

static int follow(Run *run)
{
    rk_standby_arm(run->launch, true);
    rk_watch_note_launched(run->watch, run->launch, NULL);
    run->round_at_us = g_get_monotonic_time() + ROUND_US;
    int wait_status;
    while (!rk_signal_relay_reap(run->signals, run->launch, &wait_status)) {
        wait_and_act(run);
    }
    run->is_reaped = true;
    rk_standby_disarm();
    rk_shortage_set_status(as_shell_status(rk_run_status_choose(&run->status, wait_status, false)));
    rk_hold_end(&run->hold, run->watch);
    int status = as_shell_status(wait_status);
    if (status != 0) {
        await_last_ranks(run);
    }
    RkLaunchSummary summary = rk_watch_finish(run->watch, status, run->incidents.job);
    take_events(run);
    rk_watch_dismiss(run->watch);
    bool has_recovered = rk_incidents_finish(&run->incidents, &summary, wait_status);
    if (run->status.was_launch_ended) {
        rk_incidents_say(&run->incidents, "the job was ended; --on-hang report would leave it");
    } else if (run->status.n_ended_steps > 0) {
        uint32_t count = run->status.n_ended_steps;
        rk_incidents_say(&run->incidents, "%u hung step%s ended; --on-hang report would leave %s",
                         count, count == 1 ? " was" : "s were", count == 1 ? "it" : "them");
    }
    if (status != 0 && summary.size == 0 && rk_container_is_closed(run->options->launch)) {
        rk_incidents_say(&run->incidents,
                         "no rank was watched, since the container kept Rankle's library out. To "
                         "let it in, set APPTAINERENV_LD_PRELOAD to the libraries that the image "
                         "preloads, which is usually none: export APPTAINERENV_LD_PRELOAD=");
    }
    rk_recording_conclude(run->recording);
    return rk_run_status_choose(&run->status, wait_status, has_recovered);
}

static bool start(Run *run, int *status, GError **error)
{
    rk_reserve_streams();
    bool wants_gpu_dumps = run->options->wants_gpu_dumps && !rk_cuda_has_own_settings();
    if (run->options->wants_gpu_dumps && !wants_gpu_dumps) {
        rk_incidents_say(&run->incidents,
                         "--gpu-dumps: your own settings for CUDA's dumps are kept");
    }
    if (!rk_run_folder_init(&run->incidents.folder, run->options->folder, error) ||
        !(run->signals = rk_signal_relay_new(error)) ||
        !(run->watch = rk_watch_new(&(RkWatchOptions){run->options->program,
                                                      .progress = run->incidents.output.progress,
                                                      .wants_gpu_dumps = wants_gpu_dumps,
                                                      .debugs_crash = run->options->debugs_crash},
                                    error)) ||
        (run->control = rk_control_socket_listen(run->watch, error)) < 0) {
        return false;
    }
    g_auto(GStrv) environment = rk_launch_environment(run->watch->address, run->watch->ticket_path,
                                                      run->watch->gpu_folder, false, error);
    if (environment && run->options->record.ranks) {
        if (!rk_run_folder_make(&run->incidents.folder, error)) {
            return false;
        }
        run->recording = rk_recording_new(&run->options->record, run->incidents.folder.path,
                                          run->incidents.output.say);
        environment = rk_launch_forward(rk_recording_announce(run->recording, environment),
                                        RK_RECORD_VARIABLE);
    }
    run->launch = environment ? rk_launch_start(run->options->launch, environment, run->signals,
                                                status, error)
                              : -1;
    return run->launch > 0;
}

int rk_run(const RkRunOptions *options, RkRunOutput output, GError **error)
{
    Run run = {
        options,
        .incidents = {output, .cores_left = options->cores,
                      .launch_line = rk_launch_line_format((const char *const *)options->launch)},
        .on_hang = options->on_hang, .control = -1};
    int status = RK_EXIT_OWN_FAILURE;
    int wait_status = start(&run, &status, error) ? follow(&run) : W_EXITCODE(status, 0);
    rk_close(&run.control);
    g_clear_pointer(&run.watch, rk_watch_free);
    g_clear_pointer(&run.signals, rk_signal_relay_free);
    g_clear_pointer(&run.recording, rk_recording_free);
    rk_incidents_clear(&run.incidents);
    return wait_status;
}
