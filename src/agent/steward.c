#include "agent/steward.h"

#include "agent/core_reader.h"
#include "agent/loans.h"
#include "base/scoped.h"
#include "base/text.h"
#include "doctor/binary.h"
#include "gdb/gpu.h"
#include "gdb/inspect.h"
#include "gdb/motion.h"
#include "gdb/python_breakpoints.h"
#include "gdb/python_link.h"
#include "gdb/stops.h"
#include "gdb/workers.h"
#include "launchers/launch_end.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#define CHECK_US (500 * G_TIME_SPAN_MILLISECOND)
#define ATTACHED_JOB "attached"

static void copy_through_gdb(GPtrArray *snapshots, void *steward)
{
    rk_inspect_copy(((RkSteward *)steward)->crew, snapshots);
}

static RkDeviceStacks read_device(pid_t pid, void *steward)
{
    return rk_gpu_read_stacks(rk_crew_find(((RkSteward *)steward)->crew, pid));
}

static pid_t find_speaker(pid_t pid, void *steward)
{
    RkInferior *head = rk_crew_find(((RkSteward *)steward)->crew, pid);
    const RkInferior *speaker = head ? rk_workers_find_speaker(head) : NULL;
    return speaker && speaker->state == RK_STOPPED ? speaker->pid : pid;
}

RkSteward *rk_steward_new(const char *debugger, bool is_launch, RkInspector *inspector,
                          RkRankLinks *links)
{
    RkSteward *steward =
        g_memdup2(&(RkSteward){rk_crew_new(debugger), inspector, links, is_launch, .loan = -1},
                  sizeof *steward);
    inspector->copy = copy_through_gdb;
    inspector->find_stand_in = find_speaker;
    inspector->read_device = read_device;
    inspector->copy_data = steward;
    return steward;
}

void rk_steward_free(RkSteward *steward)
{
    if (steward->is_launch) {
        rk_crew_kill(steward->crew);
    }
    rk_crew_free(steward->crew);
    // Its group may outlive it, and only once that is empty can another process get its id.
    uint64_t ticks = rk_proc_start_ticks(steward->launch);
    if (steward->is_launch && steward->launch && (!ticks || ticks == steward->launch_ticks)) {
        rk_launch_end_with_group(steward->launch);
    }
    rk_close(&steward->loan);
    rk_stacks_request_free(steward->cores);
    json_decref(steward->arguments);
    g_free(steward->job);
    g_free(steward);
}

static char *read_program(pid_t pid)
{
    char *path = rk_proc_read_link(pid, "exe");
    return path ? path : g_strdup("");
}

static const char python_launchers[] = "[ /](torchrun|torch\\.distributed\\.(run|launch)) ";

// A script runs many programs before the one that is meant.
static bool is_meant(const RkSteward *steward, const RkWatched *process, const char *program)
{
    if (steward->job && (!g_str_equal(steward->job, process->job->id) ||
                         rk_crew_has_rank(steward->crew, process->rank))) {
        return false;
    }
    g_autofree char *line = rk_proc_command_line(process->pid);
    bool is_under_script = process->root != process->pid;
    return steward->inspector->roster->program ||
           (!(line && g_regex_match_simple(python_launchers, line, G_REGEX_RAW, 0)) &&
            (!rk_program_is_systems(program) || !is_under_script ||
             rk_text_matches(rk_text_basename(program), "python*")));
}

static json_t *read_arguments(pid_t pid)
{
    size_t length = 0;
    g_autofree char *line = rk_proc_read(pid, "cmdline", &length);
    json_t *arguments = json_array();
    for (size_t at = line ? strlen(line) + 1 : 0; line && at < length;
         at += strlen(line + at) + 1) {
        json_array_append_new(arguments, rk_json_from_path(line + at));
    }
    return arguments;
}

static void take_new_rank(RkSteward *steward, const RkWatched *process, RkLinkCall *call)
{
    g_autofree char *program = read_program(process->pid);
    if (!steward->is_launch || !is_meant(steward, process, program)) {
        steward->has_seen_rerun |=
            steward->is_launch && rk_text_intern(program) == steward->program;
        return;
    }
    if (!steward->job) {
        steward->job = g_strdup(process->job->id);
        steward->program = rk_text_intern(program);
        steward->arguments = read_arguments(process->pid);
    }
    steward->size = MAX(steward->size, MAX(process->job->identity.size, process->rank + 1));
    RkInferior *inferior = rk_crew_add(steward->crew, process->rank, process->pid, program, NULL);
    inferior->is_starting = inferior->is_launched = true;
    inferior->python.hook = call->message.python_hook;
    if (inferior->state == RK_ATTACHING) {
        inferior->held_call = rk_link_call_hold(steward->links, call);
    }
}

// A rank that is being debugged has executed another program, or its own again.
static void take_new_program(RkInferior *inferior, const RkLinkCall *call)
{
    rk_python_connect(inferior, call->message.python_hook);
    rk_python_send_orders(inferior);
    if (inferior->is_starting) {
        rk_python_request(inferior, 0, (RkPythonRequest){"start"});
    }
    send(call->connection, &(char){RK_LINK_DEBUG}, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool rk_steward_take_child(RkSteward *steward, RkLinkCall *call)
{
    RkInferior *head = rk_workers_find_head(steward->crew, call->pid);
    RkInferior *worker =
        head ? rk_workers_adopt(head, call->pid) : rk_crew_find(steward->crew, call->pid);
    if (!worker || worker == worker->head || worker->state >= RK_ENDED) {
        return false;
    }
    // The search for children may have found it before it called, and gdb may even have it by now.
    if (!head && worker->state != RK_ATTACHING) {
        take_new_program(worker, call);
    } else {
        rk_close(&worker->held_call);
        worker->python.hook = call->message.python_hook;
        worker->held_call = rk_link_call_hold(steward->links, call);
    }
    return true;
}

void rk_steward_take_call(RkSteward *steward, RkWatched *process, RkLinkCall *call)
{
    RkInferior *inferior = rk_crew_find(steward->crew, process->pid);
    RkLinkKind kind = call->message.kind;
    if (!inferior && (kind == RK_LINK_HELLO || kind == RK_LINK_WRAP)) {
        take_new_rank(steward, process, call);
    } else if (inferior && inferior->state == RK_RUNNING && inferior->is_launched &&
               kind == RK_LINK_HELLO) {
        take_new_program(inferior, call);
    } else if (inferior && inferior->state == RK_RUNNING && kind == RK_LINK_ABORT) {
        // Once MPI has told the launcher, there is nothing left to debug.
        inferior->thread = rk_inspect_find_thread(inferior, call->message.tid, inferior->thread);
        inferior->motion = rk_text_intern("finish"); // So that this thread is the one shown.
        rk_motion_halt(inferior, "Ending the job");
        rk_motion_pause(steward->crew, &(GPtrArray){(gpointer *)&inferior, 1});
    }
}

static void open_core(uint32_t rank, const char *path, const char *executable, const char *reason,
                      void *data)
{
    RkSteward *steward = data;
    const char *named = steward->cores->program;
    const char *program = named && strchr(named, '/') ? named : executable;
    if (!rk_crew_has_rank(steward->crew, rank)) {
        rk_crew_add(steward->crew, rank, 0, program ? program : "", path)->halt = reason;
    }
}

static void attach_member(RkSteward *steward, RkWatchedJob *job, const RkMember *member,
                          const json_t *loans)
{
    const json_t *loan;
    for (size_t i = 0;
         (loan = json_array_get(loans, i)) && rk_message_number(loan, "pid") != member->pid; i++) {
    }
    RkWatched *process = rk_roster_adopt(steward->inspector->roster, job, member);
    const char *path = rk_message_text(loan, "ledger");
    rk_autofd int ledger = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    process->ledger = ledger >= 0 ? rk_ledger_reader_new(ledger, member->pid, NULL) : NULL;

    g_autofree char *program = read_program(member->pid),
                    *core = rk_json_to_path(json_object_get(loan, "core"));
    RkInferior *inferior = rk_crew_add(steward->crew, member->rank, member->pid, program, core);
    inferior->first_tid = (pid_t)rk_message_number(loan, "tid");
    inferior->halt =
        rk_text_intern(inferior->first_tid ? rk_message_text(loan, "reason") : "Stopped");
}

bool rk_steward_attach(RkSteward *steward, const json_t *request, GError **error)
{
    g_autoptr(RkStacksRequest) what = rk_stacks_request_from_json(request, error);
    if (!what) {
        return false;
    }
    steward->job = g_strdup(ATTACHED_JOB);
    if (what->cores->len > 0) {
        steward->cores = g_steal_pointer(&what);
        steward->size = rk_list_cores(steward->cores, open_core, steward, error);
        return steward->size > 0;
    }
    g_autoptr(RkJob) job = rk_job_find(what->pids, what->key, what->program, error);
    if (!job) {
        return false;
    }
    steward->size = job->size;
    g_autoptr(json_t) loans = rk_borrow(job, &steward->loan);
    steward->crew->loan = steward->loan;
    RkWatchedJob *watched = rk_roster_add_job(steward->inspector->roster, job, ATTACHED_JOB);
    RK_FOREACH (const RkMember, member, job->members) {
        attach_member(steward, watched, member, loans);
    }
    return true;
}

json_t *rk_steward_tick(RkSteward *steward)
{
    RkCrew *crew = steward->crew;
    rk_crew_pump(crew, 0);
    if (g_get_monotonic_time() >= steward->check_at_us) {
        rk_crew_check(crew);
        for (size_t i = 0; i < crew->inferiors->len; i++) {
            rk_workers_find_new(crew->inferiors->pdata[i]);
        }
        steward->check_at_us = g_get_monotonic_time() + CHECK_US;
    }
    rk_crew_settle(crew);
    g_autoptr(RkAnswers) changes = rk_answers_new();
    rk_crew_take_news(crew, changes);
    if (changes->items->len == 0 && crew->log->items->len == 0 && !steward->has_seen_rerun) {
        return NULL;
    }
    json_t *message =
        json_pack("{s:s, s:s, s:i, s:o*, s:o, s:o}", "type", "steered", "job", steward->job, "size",
                  steward->size, "arguments", g_steal_pointer(&steward->arguments), "changes",
                  rk_answers_to_json(changes), "log", rk_answers_to_json(crew->log));
    json_object_set_new(message, "rerun", json_boolean(steward->has_seen_rerun));
    steward->has_seen_rerun = false;
    rk_answers_clear(crew->log);
    return message;
}

int64_t rk_steward_deadline_us(const RkSteward *steward)
{
    return MIN(rk_crew_settle_at_us(steward->crew), steward->check_at_us);
}
