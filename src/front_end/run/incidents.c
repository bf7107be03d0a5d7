#include "front_end/run/incidents.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/conclusion.h"
#include "front_end/run/core_choice.h"
#include "front_end/watch/launch.h"

#define RECOVERY "another attempt or job followed, and the status was 0"

void rk_incidents_clear(RkIncidents *incidents)
{
    rk_run_folder_clear(&incidents->folder);
    rk_report_free(incidents->report);
    rk_report_free(incidents->deliberate);
    g_clear_error(&incidents->save_error);
}

void rk_incidents_say(const RkIncidents *incidents, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    incidents->output.say(sentence);
}

static void save(RkIncidents *incidents)
{
    RkReportOrigin *origin = &incidents->report->origin;
    *origin = (RkReportOrigin){incidents->launch_line,
                               .date = origin->date ? origin->date : rk_report_date_now()};
    g_clear_error(&incidents->save_error);
    rk_run_folder_save(&incidents->folder, incidents->report, &incidents->save_error);
}

static void say_where(const RkIncidents *incidents)
{
    g_autofree char *which = rk_run_folder_identify_report(&incidents->folder);
    if (which) {
        incidents->output.say(which);
    }
    if (incidents->save_error) {
        rk_incidents_say(incidents, "the report is not saved in full: %s",
                         incidents->save_error->message);
    } else if (incidents->n_cores > 0) {
        rk_incidents_say(incidents, "the report and %u core file%s are in %s", incidents->n_cores,
                         incidents->n_cores == 1 ? "" : "s", incidents->folder.path);
    } else {
        rk_incidents_say(incidents, "the report is in %s", incidents->folder.path);
    }
}

static void show(RkIncidents *incidents)
{
    incidents->show_at_us = 0;
    incidents->output.show_report(incidents->report);
    say_where(incidents);
}

void rk_incidents_show_due(RkIncidents *incidents)
{
    if (incidents->show_at_us && g_get_monotonic_time() >= incidents->show_at_us) {
        show(incidents);
    }
}

void rk_incidents_add(RkIncidents *incidents, const char *job, RkReport *report, int64_t delay_us)
{
    if (incidents->show_at_us) {
        show(incidents);
    }
    rk_report_free(incidents->report);
    incidents->report = report;
    incidents->job = job;
    incidents->n_cores = 0;
    incidents->was_job_ended = false;
    incidents->show_at_us = g_get_monotonic_time() + delay_us;
    rk_run_folder_begin_report(&incidents->folder);
    save(incidents);
    rk_incidents_show_due(incidents);
}

RkNode *rk_incidents_find_node(const RkIncidents *incidents, const RkAgents *agents, uint32_t rank)
{
    const RkLabel *host = rk_labels_find(incidents->report->hosts, rank);
    RK_FOREACH (RkNode, node, agents->nodes) {
        if (host && node->host == host->text && rk_node_is_connected(node)) {
            return node;
        }
    }
    return agents->local_node;
}

static bool ask_for_file(RkIncidents *incidents, RkWatch *watch, uint32_t rank, bool is_gpus)
{
    g_autofree char *path = rk_run_folder_core_path(&incidents->folder, rank, is_gpus);
    g_autoptr(GError) error = NULL;
    if (!rk_watch_ask(watch, rk_incidents_find_node(incidents, watch->agents, rank),
                      &rk_core_request_schema,
                      &(RkCoreRequest){incidents->job, rank, path, is_gpus}, &error) ||
        !rk_run_folder_publish_cores(&incidents->folder, &error)) {
        rk_incidents_say(incidents, "no %s of rank %u: %s", is_gpus ? "GPU dump" : "core", rank,
                         error->message);
    }
    return !error;
}

void rk_incidents_write_cores(RkIncidents *incidents, RkWatch *watch)
{
    const RkFailure *first = (const RkFailure *)incidents->report->failures->data;
    if (incidents->report->failures->len > 0 && first->kind == RK_VERDICT_GPU_FAULT &&
        incidents->folder.path) {
        ask_for_file(incidents, watch, first->rank, true);
    }
    g_autoptr(GArray) ranks = rk_choose_core_ranks(incidents->report, incidents->cores_left);
    if (ranks->len == 0 || !incidents->folder.path) {
        return;
    }
    // Cores may take longer than the job has left, and the verdict must not wait for them.
    if (incidents->show_at_us) {
        show(incidents);
    }
    RK_FOREACH_VALUE (const uint32_t, rank, ranks) {
        if (ask_for_file(incidents, watch, *rank, false)) {
            incidents->n_cores++;
            incidents->cores_left--;
        }
    }
}

void rk_incidents_add_later(RkIncidents *incidents, const char *job, const RkFailure *failure)
{
    if (incidents->report && incidents->job == job && incidents->report->failures->len > 0) {
        rk_report_add_later_failure(incidents->report, failure);
    }
}

void rk_incidents_add_deliberate(RkIncidents *incidents, RkReport *report, bool is_of_launch)
{
    rk_report_free(incidents->deliberate);
    incidents->deliberate = report;
    incidents->is_deliberate_of_launch = is_of_launch;
}

static void save_uneventful(RkIncidents *incidents, uint32_t size, int wait_status)
{
    bool was_aborted = incidents->deliberate && wait_status == 0;
    RkReport *report = incidents->report =
        was_aborted ? g_steal_pointer(&incidents->deliberate) : rk_report_new();
    report->size = size;
    report->outcome = rk_launch_outcome(wait_status);
    save(incidents);
    if (incidents->save_error) {
        say_where(incidents);
    }
}

// A rank that was found waiting in a signal's handler has not failed if the job then ends well.
static bool has_ended_rank(const RkReport *report)
{
    RK_FOREACH_VALUE (const RkFailure, failure, report->failures) {
        if (!failure->ending.may_go_on) {
            return true;
        }
    }
    return false;
}

static void note_recovery(RkReport *report)
{
    report->outcome = RK_OUTCOME_FINISHED;
    g_autoptr(RkRankSet) all = rk_rank_set_new();
    rk_labels_add(report->notes, all, NULL,
                  !has_ended_rank(report) ? "the job went on after this, and finished"
                                          : "the launch recovered from this failure: " RECOVERY);
    RK_FOREACH_VALUE (RkFailure, failure, report->failures) {
        failure->recovered = true;
    }
}

bool rk_incidents_finish(RkIncidents *incidents, const RkLaunchSummary *summary, int wait_status)
{
    if (!incidents->report && incidents->is_deliberate_of_launch && wait_status != 0) {
        rk_incidents_add(incidents, NULL, g_steal_pointer(&incidents->deliberate),
                         G_TIME_SPAN_SECOND);
    }
    RkReport *report = incidents->report;
    if (!report) {
        if (incidents->folder.path) {
            save_uneventful(incidents, summary->size, wait_status);
        }
        return false;
    }
    bool has_failure = has_ended_rank(report);
    bool has_recovered = wait_status == 0 && !incidents->was_job_ended &&
                         (!has_failure || summary->was_job_replaced);
    if (has_recovered) {
        note_recovery(report);
    }
    if (has_recovered || report->failures->len > 1) {
        save(incidents);
    }
    if (has_recovered && !has_failure) {
        rk_incidents_say(incidents, "the job went on, and has finished");
    } else if (incidents->show_at_us) {
        show(incidents);
    } else {
        // The launcher has printed its own messages since, and the log is to end with the cause.
        rk_incidents_say(incidents, "%s", report->verdict->summary);
        if (has_recovered) {
            rk_incidents_say(incidents, "the launch recovered from that failure: " RECOVERY);
        }
        say_where(incidents);
    }
    return has_recovered;
}
