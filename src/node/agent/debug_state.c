#include "node/agent/debug_state.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/agent/handoff_client.h"
#include "node/control/attaching.h"
#include "node/control/run_control.h"
#include "node/control/state_changes.h"
#include "node/control/stops.h"
#include "node/control/workers.h"
#include "node/doctor/binary.h"
#include "node/gdb/gpu.h"
#include "node/gdb/inspect.h"
#include "node/launchers/launch_end.h"
#include "node/stacks/core_reader.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#define CHECK_US (500 * G_TIME_SPAN_MILLISECOND)
#define ATTACHED_JOB "attached"

static void copy_through_gdb(GPtrArray *snapshots, void *debug_state)
{
    rk_inspect_copy(((RkDebugState *)debug_state)->pool, snapshots);
}

static RkDeviceStacks read_device(pid_t pid, void *debug_state)
{
    return rk_gpu_read_stacks(rk_gdb_pool_find(((RkDebugState *)debug_state)->pool, pid));
}

static pid_t find_current(pid_t pid, void *debug_state)
{
    RkInferior *head = rk_gdb_pool_find(((RkDebugState *)debug_state)->pool, pid);
    const RkInferior *speaker = head ? rk_workers_find_current(head) : NULL;
    return speaker && speaker->state == RK_STOPPED ? speaker->pid : pid;
}

RkDebugState *rk_debug_state_new(const char *debugger, bool is_launch, RkJobReader *job_reader,
                                 RkRankLinks *links)
{
    RkDebugState *debug_state = g_memdup2(
        &(RkDebugState){rk_gdb_pool_new(debugger), job_reader, links, is_launch, .handoff = -1},
        sizeof *debug_state);
    job_reader->copy = copy_through_gdb;
    job_reader->find_stand_in = find_current;
    job_reader->read_device = read_device;
    job_reader->copy_data = debug_state;
    return debug_state;
}

void rk_debug_state_free(RkDebugState *debug_state)
{
    if (debug_state->is_launch) {
        rk_gdb_pool_kill(debug_state->pool);
    }
    rk_gdb_pool_free(debug_state->pool);
    // Its group may outlive it, and only once that is empty can another process get its id.
    uint64_t ticks = rk_proc_start_ticks(debug_state->launch);
    if (debug_state->is_launch && debug_state->launch &&
        (!ticks || ticks == debug_state->launch_ticks)) {
        rk_launch_end_with_group(debug_state->launch);
    }
    rk_close(&debug_state->handoff);
    rk_stacks_request_free(debug_state->cores);
    g_strfreev(debug_state->arguments);
    g_free(debug_state->job);
    g_free(debug_state);
}

static char *read_program(pid_t pid)
{
    char *path = rk_proc_read_link(pid, "exe");
    return path ? path : g_strdup("");
}

static const char python_launchers[] = "[ /](torchrun|torch\\.distributed\\.(run|launch)) ";

// A script runs many programs before the one that is meant.
static bool is_meant(const RkDebugState *debug_state, const RkWatched *process, const char *program)
{
    if (debug_state->job && (!g_str_equal(debug_state->job, process->job->id) ||
                             rk_gdb_pool_has_rank(debug_state->pool, process->rank))) {
        return false;
    }
    g_autofree char *line = rk_proc_command_line(process->pid);
    bool is_under_script = process->root != process->pid;
    return debug_state->job_reader->process_table->program ||
           (!(line && g_regex_match_simple(python_launchers, line, G_REGEX_RAW, 0)) &&
            (!rk_program_is_systems(program) || !is_under_script ||
             rk_text_matches(rk_text_basename(program), "python*")));
}

static char **read_arguments(pid_t pid)
{
    size_t length = 0;
    g_autofree char *line = rk_proc_read(pid, "cmdline", &length);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    for (size_t at = line ? strlen(line) + 1 : 0; line && at < length;
         at += strlen(line + at) + 1) {
        g_strv_builder_add(arguments, line + at);
    }
    return g_strv_builder_end(arguments);
}

static void take_new_rank(RkDebugState *debug_state, const RkWatched *process, RkLinkCall *call)
{
    g_autofree char *program = read_program(process->pid);
    if (!debug_state->is_launch || !is_meant(debug_state, process, program)) {
        debug_state->has_seen_rerun |=
            debug_state->is_launch && rk_text_intern(program) == debug_state->program;
        return;
    }
    if (!debug_state->job) {
        debug_state->job = g_strdup(process->job->id);
        debug_state->program = rk_text_intern(program);
        debug_state->arguments = read_arguments(process->pid);
    }
    debug_state->size = MAX(debug_state->size, MAX(process->job->identity.size, process->rank + 1));
    RkInferior *inferior =
        rk_gdb_pool_add(debug_state->pool, process->rank, process->pid, program, NULL);
    rk_attaching_set_launched(inferior, call->message.python_hook);
    if (inferior->state == RK_ATTACHING) {
        inferior->held_call = rk_link_call_hold(debug_state->links, call);
    }
}

// A rank that is being debugged has executed another program, or its own again.
static void take_new_program(RkInferior *inferior, const RkLinkCall *call)
{
    rk_attaching_take_new_program(inferior, call->message.python_hook);
    send(call->connection, &(char){RK_LINK_DEBUG}, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool rk_debug_state_take_child(RkDebugState *debug_state, RkLinkCall *call)
{
    RkInferior *head = rk_workers_find_parent(debug_state->pool, call->pid);
    RkInferior *worker =
        head ? rk_workers_adopt(head, call->pid) : rk_gdb_pool_find(debug_state->pool, call->pid);
    if (!worker || worker == worker->head || worker->state >= RK_ENDED) {
        return false;
    }
    // The search for children may have found it before it called, and gdb may even have it by now.
    if (!head && worker->state != RK_ATTACHING) {
        take_new_program(worker, call);
    } else {
        rk_close(&worker->held_call);
        worker->python.hook = call->message.python_hook;
        worker->held_call = rk_link_call_hold(debug_state->links, call);
    }
    return true;
}

void rk_debug_state_take_call(RkDebugState *debug_state, RkWatched *process, RkLinkCall *call)
{
    RkInferior *inferior = rk_gdb_pool_find(debug_state->pool, process->pid);
    RkLinkKind kind = call->message.kind;
    if (!inferior && (kind == RK_LINK_HELLO || kind == RK_LINK_WRAP)) {
        take_new_rank(debug_state, process, call);
    } else if (inferior && inferior->state == RK_RUNNING && inferior->is_launched &&
               kind == RK_LINK_HELLO) {
        take_new_program(inferior, call);
    } else if (inferior && inferior->state == RK_RUNNING && kind == RK_LINK_ABORT) {
        // Once MPI has told the launcher, there is nothing left to debug.
        rk_run_control_halt_for_abort(inferior, call->message.tid);
    }
}

static void open_core(uint32_t rank, const char *path, const char *executable, const RkStop *reason,
                      void *data)
{
    RkDebugState *debug_state = data;
    const char *named = debug_state->cores->program;
    const char *program = named && strchr(named, '/') ? named : executable;
    if (!rk_gdb_pool_has_rank(debug_state->pool, rank)) {
        rk_attaching_set_reason(
            rk_gdb_pool_add(debug_state->pool, rank, 0, program ? program : "", path), reason, 0);
    }
}

static void attach_member(RkDebugState *debug_state, RkWatchedJob *job, const RkMember *member,
                          const RkHandoffList *handoffs)
{
    RkHandoffProcess handoff = rk_handoff_find(handoffs, member->pid);
    RkWatched *process =
        rk_process_table_adopt(debug_state->job_reader->process_table, job, member);
    rk_autofd int ledger =
        handoff.ledger_path ? open(handoff.ledger_path, O_RDONLY | O_CLOEXEC) : -1;
    process->ledger = ledger >= 0 ? rk_ledger_reader_new(ledger, member->pid, NULL) : NULL;

    g_autofree char *program = read_program(member->pid);
    RkInferior *inferior =
        rk_gdb_pool_add(debug_state->pool, member->rank, member->pid, program, handoff.core_path);
    if (handoff.failed_tid) {
        RkStop failure = {RK_STOP_FAILURE, .detail = (char *)handoff.reason};
        rk_attaching_set_reason(inferior, &failure, handoff.failed_tid);
    }
}

bool rk_debug_state_attach(RkDebugState *debug_state, RkStacksRequest *request, GError **error)
{
    g_autoptr(RkStacksRequest) what = request;
    debug_state->job = g_strdup(ATTACHED_JOB);
    if (what->cores->len > 0) {
        debug_state->cores = g_steal_pointer(&what);
        debug_state->size = rk_list_cores(debug_state->cores, open_core, debug_state, error);
        return debug_state->size > 0;
    }
    g_autoptr(RkJob) job = rk_job_find(what->pids, what->key, what->program, error);
    if (!job) {
        return false;
    }
    debug_state->size = job->size;
    RkHandoffList *handoffs = rk_handoff_request(job, &debug_state->handoff, error);
    if (!handoffs) {
        return false;
    }
    debug_state->pool->handoff = debug_state->handoff;
    RkWatchedJob *watched =
        rk_process_table_add_job(debug_state->job_reader->process_table, job, ATTACHED_JOB);
    RK_FOREACH (const RkMember, member, job->members) {
        attach_member(debug_state, watched, member, handoffs);
    }
    rk_schema_free(&rk_handoff_list_schema, handoffs);
    return true;
}

bool rk_debug_state_tick(RkDebugState *debug_state, RkRankEvents *events)
{
    RkGdbPool *pool = debug_state->pool;
    rk_gdb_pool_pump(pool, 0);
    if (g_get_monotonic_time() >= debug_state->check_at_us) {
        rk_gdb_pool_check(pool);
        for (size_t i = 0; i < pool->inferiors->len; i++) {
            rk_workers_find_new(pool->inferiors->pdata[i]);
        }
        debug_state->check_at_us = g_get_monotonic_time() + CHECK_US;
    }
    rk_stops_settle(pool->inferiors);
    g_autoptr(RkAnswers) changes = rk_answers_new();
    rk_state_changes_take(pool->inferiors, changes);
    if (changes->items->len == 0 && pool->log->items->len == 0 && !debug_state->has_seen_rerun) {
        return false;
    }
    *events = (RkRankEvents){debug_state->job,
                             debug_state->size,
                             g_steal_pointer(&debug_state->arguments),
                             rk_answers_to_json(changes),
                             rk_answers_to_json(pool->log),
                             debug_state->has_seen_rerun};
    debug_state->has_seen_rerun = false;
    rk_answers_clear(pool->log);
    return true;
}

int64_t rk_debug_state_deadline_us(const RkDebugState *debug_state)
{
    return MIN(rk_stops_due_us(debug_state->pool->inferiors), debug_state->check_at_us);
}
