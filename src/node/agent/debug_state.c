#include "node/agent/debug_state.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/agent/handoff_client.h"
#include "node/control/attaching.h"
#include "node/control/python_link.h"
#include "node/control/release.h"
#include "node/control/run_control.h"
#include "node/control/workers.h"
#include "node/gdb/gdb_pool.h"
#include "node/launchers/launch_end.h"
#include "node/launchers/rank_choice.h"
#include "node/stacks/core_reader.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#define ATTACHED_JOB "attached"

static void send_events(RkDebugState *state, RkRankEvents events)
{
    events.job = state->job;
    events.size = state->size;
    events.is_spawned = state->starter != 0;
    events.arguments = g_steal_pointer(&state->arguments);
    rk_request_server_send_event(state->server, &rk_rank_events_schema, &events);
    rk_schema_clear(&rk_rank_events_schema, &events);
}

static void publish(const RkAnswers *changes, const RkAnswers *log, void *state)
{
    send_events(state, (RkRankEvents){.changes = rk_answers_to_json(changes),
                                      .log = rk_answers_to_json(log)});
}

RkDebugState *rk_debug_state_new(RkRequestServer *server)
{
    RkDebugState *state = g_new(RkDebugState, 1);
    *state = (RkDebugState){server, rk_pool_new(server->watch->debugger),
                            .is_launch = server->watch->is_launch, .handoff = -1};
    state->tasks = rk_gdb_tasks_new(state->pool, publish, state);
    return state;
}

void rk_debug_state_free(RkDebugState *state)
{
    if (state->is_launch) {
        rk_gdb_pool_kill(state->pool);
    }
    rk_gdb_tasks_free(state->tasks);
    rk_gdb_pool_free(state->pool);
    // The launcher's pid cannot be reused while its process group has members, so signalling the
    // group is safe unless another process has that pid by now.
    uint64_t ticks = rk_proc_start_ticks(state->launch);
    if (state->is_launch && state->launch && (!ticks || ticks == state->launch_ticks)) {
        rk_launch_end_with_group(state->launch);
    }
    rk_close(&state->handoff);
    rk_stacks_request_free(state->cores);
    g_strfreev(state->arguments);
    g_free(state->job);
    g_free(state);
}

static char *read_program(pid_t pid)
{
    char *path = rk_proc_read_link(pid, "exe");
    return path ? path : g_strdup("");
}

// A script may run many programs before the one that the user wants to debug.
static bool is_rank_to_debug(const RkDebugState *state, const RkWatched *watched)
{
    if (state->job && (!g_str_equal(state->job, watched->job->id) ||
                       rk_pool_has_rank(state->pool, watched->rank))) {
        return false;
    }
    const RkProcessTable *table = state->server->process_table;
    g_autoptr(RkProcessTree) tree = rk_process_tree_read_lineage(watched->pid);
    RkProcess *process = rk_process_tree_find(tree, watched->pid);
    RkRankChoice choice = {table->program, rk_process_tree_find(tree, table->front_end)};
    return process && (choice.program || (!rk_process_is_python_launcher(process) &&
                                          (watched->root == watched->pid ||
                                           rk_rank_choice_is_users_program(choice, process))));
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

static void take_new_rank(RkDebugState *state, const RkWatched *process, RkLinkCall *call)
{
    g_autofree char *program = read_program(process->pid);
    if (!state->is_launch || !is_rank_to_debug(state, process)) {
        if (state->is_launch && rk_text_intern(program) == state->program) {
            send_events(state, (RkRankEvents){.has_rerun = true});
        }
        return;
    }
    if (!state->job) {
        state->job = g_strdup(process->job->id);
        state->program = rk_text_intern(program);
        state->arguments = read_arguments(process->pid);
    }
    state->size = MAX(state->size, MAX(process->job->identity.size, process->rank + 1));
    RkInferior *inferior = rk_gdb_pool_add(state->pool, process->rank, process->pid, program, NULL);
    rk_attaching_set_launched(inferior, call->message.python_hook);
    if (inferior->state == RK_ATTACHING) {
        inferior->held_call = rk_link_call_hold(state->server->event_source.links, call);
    }
    rk_gdb_tasks_add(state->tasks, inferior);
}

// A call from a process that gdb has. The process waits until the connection is closed.
typedef struct {
    RkInferior *inferior;
    RkLinkMessage message;
    int connection;
} HeldCall;

// A worker that executes a program is released, and may call before gdb has said that it is.
static void adopt_again(HeldCall *call)
{
    pid_t pid = call->inferior->pid;
    RkInferior *parent = rk_workers_find_parent(call->inferior->pool, pid);
    RkInferior *worker = parent ? rk_workers_adopt(parent, pid) : NULL;
    if (worker) {
        rk_python_state(worker)->hook = call->message.python_hook;
        worker->held_call = g_steal_fd(&call->connection);
    }
}

static void release(void *inferior)
{
    if (rk_inferior_is_worker(inferior)) {
        rk_release_worker(inferior);
    } else {
        g_autoptr(GPtrArray) only = RK_LIST(inferior);
        rk_release_ranks(only, NULL);
    }
}

static void serve_held_call(void *data)
{
    g_autofree HeldCall *call = data;
    RkInferior *inferior = call->inferior;
    if (call->message.kind == RK_LINK_PRIVILEGED_EXEC) {
        release(inferior);
    } else if (inferior->state >= RK_ENDED && rk_inferior_is_worker(inferior)) {
        adopt_again(call);
    } else if (inferior->state == RK_RUNNING && call->message.kind == RK_LINK_ABORT) {
        // Once MPI has told the launcher, there is nothing left to debug. After a post-mortem the
        // user has seen the cause, and let it take its course.
        if (!rk_python_state(inferior)->has_failed) {
            RkAbortCause cause = {call->message.status,
                                  call->message.is_failure && !call->message.status};
            rk_run_control_halt_for_abort(inferior, call->message.tid, cause);
        }
    } else if (inferior->state < RK_ENDED && call->message.kind != RK_LINK_ABORT) {
        // The process has executed another program, or its own again.
        rk_attaching_take_new_program(inferior, call->message.python_hook);
        send(call->connection, &(char){RK_LINK_DEBUG}, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    rk_close(&call->connection);
}

// The call is served in the task of @inferior's gdb, so that other ranks' calls need not wait. By
// then a rank that was just being resumed, and so still counts as stopped here, counts as running.
static void hold_call(RkDebugState *state, RkInferior *inferior, RkLinkCall *call)
{
    HeldCall held = {inferior, call->message,
                     rk_link_call_hold(state->server->event_source.links, call)};
    rk_gdb_tasks_post(state->tasks, inferior->instance, serve_held_call,
                      g_memdup2(&held, sizeof held));
}

bool rk_debug_state_take_child(RkDebugState *state, RkLinkCall *call)
{
    RkInferior *parent = rk_workers_find_parent(state->pool, call->pid);
    RkInferior *worker =
        parent ? rk_workers_adopt(parent, call->pid) : rk_pool_find(state->pool, call->pid);
    if (!worker || !rk_inferior_is_worker(worker) || worker->state >= RK_ENDED) {
        return false;
    }
    // The search for children may have found it before it called, and gdb may even have it by now.
    if (!parent && worker->state != RK_ATTACHING) {
        hold_call(state, worker, call);
    } else {
        rk_close(&worker->held_call);
        rk_python_state(worker)->hook = call->message.python_hook;
        worker->held_call = rk_link_call_hold(state->server->event_source.links, call);
    }
    return true;
}

void rk_debug_state_take_post_mortem(RkDebugState *state, const RkLinkCall *call)
{
    RkInferior *parent =
        call->message.status ? rk_workers_find_parent(state->pool, call->pid) : NULL;
    RkInferior *inferior =
        parent ? rk_workers_adopt_always(parent, call->pid) : rk_pool_find(state->pool, call->pid);
    // The process waits until gdb has attached to it.
    if (inferior && inferior->state == RK_ATTACHING) {
        rk_python_state(inferior)->hook = call->message.python_hook;
        rk_link_call_reply(call, RK_LINK_DEBUG);
    }
}

void rk_debug_state_take_privileged_exec(RkDebugState *state, RkLinkCall *call)
{
    RkInferior *inferior = rk_pool_find(state->pool, call->pid);
    if (inferior && inferior->instance && inferior->state < RK_ENDED) {
        hold_call(state, inferior, call);
    }
}

// The ranks of @job take the place of all earlier ones. Their starter stays if it is one of them.
static void begin_spawned_job(RkDebugState *state, const RkWatchedJob *job,
                              const RkWatched *starter)
{
    g_free(state->job);
    state->job = g_strdup(job->id);
    state->size = job->identity.size;
    state->starter = job->launcher_pid;
    RkRankSet *kept = NULL;
    RK_FOREACH (RkInferior, inferior, state->pool->inferiors) {
        bool stays = starter && starter->job == job && inferior->rank_process->pid == starter->pid;
        inferior->rank = stays ? starter->rank : RK_FORMER_RANK;
        kept = stays && !kept ? rk_rank_set_new_single(starter->rank) : kept;
        if (!stays && !rk_inferior_is_worker(inferior) && inferior->state < RK_ENDED) {
            rk_gdb_tasks_post(state->tasks, inferior->instance, release, inferior);
        }
    }
    send_events(state, (RkRankEvents){.kept = kept});
}

typedef struct {
    RkDebugState *state;
    uint32_t rank;
    pid_t pid;
    RkLinkMessage message;
    int connection;
} Arrival;

static void attach_spawned_rank(void *data)
{
    g_autofree Arrival *arrival = data;
    RkDebugState *state = arrival->state;
    RkInferior *worker = rk_pool_find(state->pool, arrival->pid);
    if (worker && worker->state < RK_ENDED && rk_inferior_is_worker(worker)) {
        rk_release_worker(worker);
    }
    state->arrivals = g_list_remove(state->arrivals, arrival);
    g_autofree char *program = read_program(arrival->pid);
    RkInferior *inferior = rk_gdb_pool_add(state->pool, arrival->rank, arrival->pid, program, NULL);
    inferior->is_launched = true;
    rk_python_state(inferior)->hook = arrival->message.python_hook;
    if (inferior->state == RK_ATTACHING) {
        inferior->held_call = g_steal_fd(&arrival->connection);
    }
    rk_close(&arrival->connection);
    rk_gdb_tasks_add(state->tasks, inferior);
}

// The starter's gdb may have the process as a worker, so the rest is done in that gdb's task.
static void take_spawned_rank(RkDebugState *state, const RkWatched *process, RkLinkCall *call)
{
    const RkWatchedJob *job = process->job;
    const RkInferior *starter = rk_pool_find(state->pool, job->launcher_pid);
    if (!starter || !starter->instance || (state->starter && state->starter != job->launcher_pid)) {
        return;
    }
    if (g_strcmp0(state->job, job->id) != 0) {
        begin_spawned_job(state, job,
                          rk_process_table_find(state->server->process_table, job->launcher_pid));
    } else if (rk_pool_has_rank(state->pool, process->rank)) {
        return;
    }
    state->size = MAX(state->size, job->identity.size);
    Arrival arrival = {state, process->rank, process->pid, call->message,
                       rk_link_call_hold(state->server->event_source.links, call)};
    state->arrivals = g_list_prepend(state->arrivals, g_memdup2(&arrival, sizeof arrival));
    rk_gdb_tasks_post(state->tasks, starter->instance, attach_spawned_rank, state->arrivals->data);
}

void rk_debug_state_reassure(const RkDebugState *state)
{
    for (const GList *link = state->arrivals; link; link = link->next) {
        rk_link_call_reassure(&(RkLinkCall){.connection = ((Arrival *)link->data)->connection});
    }
    RK_FOREACH (const RkInferior, inferior, state->pool->inferiors) {
        if (inferior->held_call >= 0) {
            rk_link_call_reassure(&(RkLinkCall){.connection = inferior->held_call});
        }
    }
}

void rk_debug_state_take_call(RkDebugState *state, RkWatched *process, RkLinkCall *call)
{
    RkInferior *inferior = rk_pool_find(state->pool, process->pid);
    RkLinkKind kind = call->message.kind;
    bool is_new = !inferior || rk_inferior_is_worker(inferior);
    bool wants_stop =
        kind == RK_LINK_ABORT && (!call->message.is_failure || state->server->watch->debugs_crash);
    if (is_new && process->job->family &&
        (kind == RK_LINK_HELLO || (kind == RK_LINK_MEMBER && !call->message.status))) {
        take_spawned_rank(state, process, call);
    } else if (!inferior && (kind == RK_LINK_HELLO || kind == RK_LINK_WRAP)) {
        take_new_rank(state, process, call);
    } else if (inferior && (inferior->state == RK_RUNNING || inferior->state == RK_STOPPED) &&
               (wants_stop || (kind == RK_LINK_HELLO && inferior->is_launched))) {
        hold_call(state, inferior, call);
    }
}

static void open_core(uint32_t rank, const char *path, const char *executable, const RkStop *reason,
                      void *data)
{
    RkDebugState *state = data;
    const char *named = state->cores->program;
    const char *program = named && strchr(named, '/') ? named : executable;
    if (!rk_pool_has_rank(state->pool, rank)) {
        RkInferior *inferior = rk_gdb_pool_add(state->pool, rank, 0, program ? program : "", path);
        rk_attaching_set_reason(inferior, reason, 0);
        state->size = MAX(state->size, rank + 1);
        rk_gdb_tasks_add(state->tasks, inferior);
    }
}

static void attach_member(RkDebugState *state, RkWatchedJob *job, const RkMember *member,
                          const RkHandoffList *handoffs)
{
    RkHandoffProcess handoff = rk_handoff_find(handoffs, member->pid);
    RkWatched *process = rk_process_table_adopt(state->server->process_table, job, member);
    rk_autofd int ledger =
        handoff.ledger_path ? open(handoff.ledger_path, O_RDONLY | O_CLOEXEC) : -1;
    process->ledger = ledger >= 0 ? rk_ledger_reader_new(ledger, member->pid, NULL) : NULL;

    g_autofree char *program = read_program(member->pid);
    RkInferior *inferior =
        rk_gdb_pool_add(state->pool, member->rank, member->pid, program, handoff.core_path);
    rk_python_state(inferior)->idle_hook = handoff.python_hook;
    process->has_raised_first = handoff.failure && handoff.failure->ending.exception;
    job->has_raised |= process->has_raised_first;
    if (handoff.failed_tid) {
        RkStop failure = {RK_STOP_FAILURE, .failure = handoff.failure};
        rk_attaching_set_reason(inferior, &failure, handoff.failed_tid);
    }
    rk_gdb_tasks_add(state->tasks, inferior);
}

bool rk_debug_state_attach(RkDebugState *state, RkStacksRequest *request, GError **error)
{
    g_autoptr(RkStacksRequest) what = request;
    state->job = g_strdup(ATTACHED_JOB);
    if (what->cores->len > 0) {
        state->cores = g_steal_pointer(&what);
        state->size = rk_list_cores(state->cores, open_core, state, error);
        send_events(state, (RkRankEvents){0}); // Only now is the job's size known.
        return state->size > 0;
    }
    g_autoptr(RkJob) job = rk_job_find(what->pids, what->key, what->program, error);
    if (!job) {
        return false;
    }
    state->size = job->size;
    RkHandoffList *handoffs = rk_handoff_request(job, &state->handoff, error);
    if (!handoffs) {
        return false;
    }
    state->pool->handoff = state->handoff;
    RkWatchedJob *watched =
        rk_process_table_add_job(state->server->process_table, job, ATTACHED_JOB);
    RK_FOREACH (const RkMember, member, job->members) {
        attach_member(state, watched, member, handoffs);
    }
    rk_schema_free(&rk_handoff_list_schema, handoffs);
    return true;
}
