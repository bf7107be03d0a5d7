#include "rank/mpi_check/windows.h"

#include "rank/mpi_check/arguments.h"
#include "rank/mpi_check/buffers.h"
#include "rank/mpi_check/comms.h"
#include "rank/mpi_check/datatypes.h"
#include "rank/mpi_check/flights.h"
#include "rank/mpi_check/handles.h"
#include "rank/mpi_check/sites.h"
#include "rank/mpi_check/trace.h"

#include <string.h>

enum {
    N_KNOWN_ACCESSES = 1 << 12,
};

static int find_target(const RkMpiCall *call)
{
    return call->row->peer ? rk_int_at(call, call->row->peer) : RK_TRACE_ANY;
}

static void report(RkMpiCall *call, RkProblem problem, uint32_t other_site)
{
    rk_report(call, NULL,
              (RkTraceMistake){problem, .other_site = other_site, .numbers = {find_target(call)}});
}

// Only the target knows its window's size and unit, so the front end judges.
static void trace_access(RkMpiCall *call, const RkBuffer *remote)
{
    static uint64_t known[N_KNOWN_ACCESSES];
    RkSpan span;
    if (!call->comm->id || call->comm->epochs.is_dynamic || !rk_buffer_find_span(remote, &span)) {
        return;
    }
    RkTraceAccess access = {call->comm->id,    rk_number_at(call, call->row->peer + 1),
                            span.low,          span.high,
                            find_target(call), rk_site_of(call)};
    uint64_t key = rk_mix(rk_mix(rk_mix(access.context, access.displacement), span.high),
                          (uint64_t)access.target << 32 | access.site);
    if (known[key % N_KNOWN_ACCESSES] != key) {
        known[key % N_KNOWN_ACCESSES] = key;
        rk_trace_add(RK_TRACE_ACCESS, 0, &access, sizeof access);
    }
}

// Both sides of a transfer are in the one call, so it goes into the trace as a pair of signatures.
static void trace_signatures(RkMpiCall *call, const RkBuffer *from, const RkBuffer *to)
{
    if (from->type == to->type && from->count <= to->count) {
        return;
    }
    RkTraceStep step = {.site = rk_site_of(call)};
    char *draft = memcpy(rk_trace_draft(), &step, sizeof step);
    size_t bytes = sizeof step;
    bytes += rk_datatypes_write(from->type, from->count, (RkTraceData *)(draft + bytes));
    bytes += rk_datatypes_write(to->type, to->count, (RkTraceData *)(draft + bytes));
    rk_trace_commit(RK_TRACE_TRANSFER, 0, bytes);
}

static void enter_transfer(RkMpiCall *call)
{
    const RkFunction *function = call->function;
    RkEpochs *epochs = &call->comm->epochs;
    const RkPeer *peer = &call->comm->peers[find_target(call)];
    bool is_passive = peer->is_locked || epochs->is_locked_all;
    if (!is_passive && !peer->is_started && !epochs->is_fenced) {
        report(call, RK_PROBLEM_NO_EPOCH, epochs->site);
    } else if (!is_passive && !peer->is_started) {
        epochs->unfenced_site = rk_site_of(call);
    }
    int count = rk_function_find(function, "target_count"), op = rk_function_find(function, "op");
    RkOperand described = {1, count, .type = count ? count + 1 : function->operands->type};
    RkBuffer remote = rk_buffers_read(call, &described, false);
    if (op) {
        rk_arguments_check_operator(call, op, remote.type);
    }
    // The last buffer of a call that fetches is the result. MPI_NO_OP ignores any other.
    int last = function->n_operands - 1;
    for (int i = op && last && rk_handle_at(call, op) == rk_mpi.op_none; i <= last; i++) {
        // The result of MPI_Compare_and_swap may replace the value that it compares with.
        if (i == 1 && last == 2) {
            continue;
        }
        bool is_written = call->row->fetches && i == last;
        RkBuffer local = rk_buffers_read(call, &function->operands[i], is_written);
        rk_buffers_use(call, local);
        if (!call->is_bad) {
            trace_signatures(call, is_written ? &remote : &local, is_written ? &local : &remote);
        }
    }
    trace_access(call, &remote);
}

static bool is_passive(const RkEpochs *epochs)
{
    return epochs->is_locked_all || epochs->n_locked;
}

// Tests whether the call ends or flushes an epoch that there is not.
static bool lacks_epoch(const RkMpiCall *call)
{
    const RkEpochs *epochs = &call->comm->epochs;
    int target = find_target(call);
    bool is_locked = target >= 0 && call->comm->peers[target].is_locked;
    switch (call->row->family) {
    case RK_FAMILY_UNLOCK:
        return target >= 0 ? !is_locked : !epochs->is_locked_all;
    case RK_FAMILY_FLUSH:
        return target >= 0 ? !is_locked && !epochs->is_locked_all : !is_passive(epochs);
    case RK_FAMILY_WIN_COMPLETE:
        return !epochs->is_started;
    case RK_FAMILY_WIN_WAIT:
        return !epochs->is_posted;
    default:
        return false;
    }
}

// Tests whether the call needs an epoch to have ended that has not.
static bool has_open_epoch(const RkMpiCall *call)
{
    const RkEpochs *epochs = &call->comm->epochs;
    int target = find_target(call);
    switch (call->row->family) {
    case RK_FAMILY_LOCK:
        return epochs->is_started || epochs->is_locked_all || epochs->unfenced_site ||
               (target >= 0 ? call->comm->peers[target].is_locked : epochs->n_locked > 0);
    case RK_FAMILY_WIN_START:
        return epochs->is_started || is_passive(epochs) || epochs->unfenced_site;
    case RK_FAMILY_WIN_POST:
        return epochs->is_posted;
    case RK_FAMILY_COLLECTIVE:
        return is_passive(epochs) || epochs->is_started || epochs->is_posted ||
               (call->row->frees && epochs->unfenced_site);
    default:
        return false;
    }
}

static bool has_no_target(const RkMpiCall *call)
{
    return call->row->peer && find_target(call) == rk_mpi.abi.proc_null;
}

void rk_windows_enter(RkMpiCall *call)
{
    const RkCall *row = call->row;
    int lock_type = row->lock_type ? rk_int_at(call, row->lock_type) : rk_mpi.lock_shared;
    if (lock_type != rk_mpi.lock_shared && lock_type != rk_mpi.abi.lock_exclusive) {
        rk_refuse(call, row->lock_type,
                  (RkTraceMistake){RK_PROBLEM_BAD_VALUE, .numbers = {lock_type}});
    }
    if (!call->comm || call->is_bad || has_no_target(call) ||
        (row->peer && !rk_arguments_check_peer(call, row->peer))) {
        return;
    }
    const RkEpochs *epochs = &call->comm->epochs;
    if (row->family == RK_FAMILY_TRANSFER) {
        enter_transfer(call);
    } else if (lacks_epoch(call)) {
        report(call, RK_PROBLEM_EPOCH_MISSING, epochs->site);
    } else if (has_open_epoch(call)) {
        report(call, RK_PROBLEM_EPOCH_OPEN,
               epochs->unfenced_site ? epochs->unfenced_site : epochs->site);
    }
}

static void note_window(RkMpiCall *call)
{
    const RkHandle *handle = rk_handles_find('w', rk_handle_behind(call, call->row->created));
    RkComm *window = handle ? handle->details : NULL;
    int size = rk_function_find(call->function, "size");
    if (window) {
        window->epochs = (RkEpochs){.is_dynamic = !size, .site = rk_site_of(call)};
    }
    // The unit of MPI_Win_create_c is wider, but no real one needs that.
    if (window && window->id && size) {
        RkTraceWindow traced = {window->id, rk_number_at(call, size), rk_int_at(call, size + 1),
                                call->site};
        rk_trace_add(RK_TRACE_WINDOW, 0, &traced, sizeof traced);
    }
}

// If the group cannot be read, every rank counts as a target.
static void start_peers(const RkMpiCall *call)
{
    const RkAbi *abi = &rk_mpi.abi;
    RkComm *window = call->comm;
    RkWord all = 0;
    int *ranks = calloc(2 * window->n_peers, sizeof *ranks), *found = ranks + window->n_peers;
    for (int i = 0; ranks && i < window->n_peers; i++) {
        ranks[i] = i;
    }
    bool is_read = ranks && rk_mpi.win_get_group(rk_handle_at(call, call->row->comm), &all) == 0;
    if (is_read) {
        abi->group_translate_ranks(all, window->n_peers, ranks,
                                   rk_handle_at(call, call->row->group), found);
        abi->group_free(&all);
    }
    for (int i = 0; i < window->n_peers; i++) {
        window->peers[i].is_started = !is_read || found[i] >= 0;
    }
    free(ranks);
}

static void set_lock(RkComm *window, int target, bool is_locked)
{
    if (target == RK_TRACE_ANY) {
        window->epochs.is_locked_all = is_locked;
    } else {
        window->epochs.n_locked += is_locked - window->peers[target].is_locked;
        window->peers[target].is_locked = is_locked;
    }
}

// A fence that another kind of epoch follows has opened none.
static void note_synchronisation(RkMpiCall *call)
{
    RkComm *window = call->comm;
    RkEpochs *epochs = &window->epochs;
    switch (call->row->family) {
    case RK_FAMILY_LOCK:
    case RK_FAMILY_UNLOCK:
        set_lock(window, find_target(call), call->row->family == RK_FAMILY_LOCK);
        epochs->is_fenced = false;
        break;
    case RK_FAMILY_WIN_START:
        start_peers(call);
        epochs->is_started = true;
        epochs->is_fenced = false;
        break;
    case RK_FAMILY_WIN_COMPLETE:
        for (int i = 0; i < window->n_peers; i++) {
            window->peers[i].is_started = false;
        }
        epochs->is_started = false;
        break;
    case RK_FAMILY_WIN_POST:
        epochs->is_posted = true;
        break;
    case RK_FAMILY_WIN_WAIT:
        epochs->is_posted = call->row->flag && !*(const int *)call->args[call->row->flag];
        if (epochs->is_posted) {
            return;
        }
        break;
    case RK_FAMILY_COLLECTIVE:
        epochs->is_fenced = !call->row->frees && !(rk_int_at(call, 1) & rk_mpi.mode_nosucceed);
        break;
    default:
        return;
    }
    epochs->site = rk_site_of(call);
    epochs->unfenced_site = 0;
}

void rk_windows_leave(RkMpiCall *call)
{
    const RkCall *row = call->row;
    if (row->created) {
        note_window(call);
        return;
    }
    if (!call->comm || call->is_bad || has_no_target(call)) {
        return;
    }
    for (int i = 0; !row->request && i < call->work.n_buffers; i++) {
        rk_flights_begin_transfer(call, &call->work.buffers[i], find_target(call));
    }
    if (row->family == RK_FAMILY_UNLOCK || row->family == RK_FAMILY_FLUSH ||
        row->family == RK_FAMILY_WIN_COMPLETE || row->family == RK_FAMILY_COLLECTIVE) {
        rk_flights_end_transfers(call, find_target(call));
    }
    note_synchronisation(call);
}
