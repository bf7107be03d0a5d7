#include "rank/replay/mpi/requests.h"

#include "rank/mpi_check/table.h"
#include "rank/replay/mpi/arguments.h"
#include "rank/replay/mpi/stream.h"
#include "rank/replay/mpi/windows.h"

#include <sys/param.h>

typedef struct {
    RkRegions sent, received;
    bool is_persistent, is_partitioned;
    bool is_active;    // It has begun, and its data are not in the log yet.
    bool is_cancelled; // The program has asked for that.
    bool has_length;   // Its status says how much has been received.
} Operation;

// By request. Only requests that have regions are here.
static RkTable operations;
static RkTable split_reads; // By file.

static void free_operation(RkTable *table, RkWord handle)
{
    Operation *operation = rk_table_get(table, handle);
    if (operation) {
        rk_regions_clear(&operation->sent);
        rk_regions_clear(&operation->received);
        free(operation);
        rk_table_set(table, handle, NULL);
    }
}

// Operations that are complete at once may all have the same request, and are then kept as one.
static Operation *keep_regions(RkTable *table, RkWord handle, RkReplayCall *call)
{
    Operation *operation = rk_table_get(table, handle);
    if (operation) {
        rk_regions_move(&operation->received, &call->received);
    } else if ((operation = rk_stream_allocate(1, sizeof *operation))) {
        *operation = (Operation){call->sent, call->received, .is_active = true};
        call->sent = call->received = (RkRegions){0};
        if (!rk_table_set(table, handle, operation)) {
            rk_stream_give_up(RK_LIMIT_CALL);
        }
    }
    return operation;
}

// Every Fortran request is known from when it was made, so this does not use the log.
static RkWord to_c(const RkReplayCall *call, RkWord request)
{
    return call->function->is_fortran ? rk_handle_peek_fortran('q', (int32_t)request) : request;
}

static void copy_requests(RkReplayCall *call)
{
    const RkCall *row = &call->function->row;
    RkWord address = call->args[row->request];
    size_t n = row->count ? MAX((int)call->args[row->count], 0) : 1;
    call->requests = n > 1 ? rk_stream_allocate(n, sizeof(RkWord)) : &call->one_request;
    if (row->by_value) {
        call->one_request = address;
        call->n_requests = 1;
    } else if (call->requests && rk_mpi_is_readable(address, n * rk_call_element_size(call, 'q'))) {
        for (; call->n_requests < n; call->n_requests++) {
            call->requests[call->n_requests] =
                rk_call_element(call, row->request, call->n_requests);
        }
    }
}

static bool is_status_ignored(const RkReplayCall *call, RkWord status)
{
    return call->function->is_fortran ? status && rk_mpi_is_placeholder(status)
                                      : status == rk_mpi.abi.status_ignore;
}

void rk_requests_prepare(RkReplayCall *call)
{
    const RkMpiFunction *function = call->function;
    if (function->row.family == RK_FAMILY_WAIT || function->row.family == RK_FAMILY_TEST) {
        copy_requests(call);
    }
    int status = function->status;
    if (status && is_status_ignored(call, call->args[status]) &&
        (function->row.status || function->base.n_operands)) {
        if (function->roles[status].length && call->n_requests > 1) {
            call->own_statuses = rk_stream_allocate(call->n_requests, rk_mpi.abi.status_bytes);
        }
        if (call->own_statuses || !function->roles[status].length || call->n_requests <= 1) {
            call->args[status] = call->passed[status] =
                (RkWord)(call->own_statuses ? call->own_statuses : &call->own_status);
        }
    }
}

void rk_requests_clean_up(RkReplayCall *call)
{
    if (call->requests != &call->one_request) {
        free(call->requests);
    }
    free(call->own_statuses);
}

// Open MPI's status in Fortran has the bytes of the one in C, but may be less aligned.
static int64_t exchange_length(const RkReplayCall *call, size_t index)
{
    RkWord address = call->args[call->function->status] + index * rk_mpi.abi.status_bytes;
    int64_t n_bytes = 0;
    if (!rk_is_replaying() && rk_mpi_is_readable(address, rk_mpi.abi.status_bytes)) {
        RkStatus status;
        int is_cancelled = 0;
        memcpy(&status, (const void *)address, rk_mpi.abi.status_bytes);
        if (call->requests) {
            rk_mpi.test_cancelled((RkWord)&status, &is_cancelled);
        }
        if (!is_cancelled) {
            rk_mpi_extras.get_elements_x(&status, rk_mpi_extras.byte, &n_bytes);
        }
    }
    return rk_stream_number(n_bytes);
}

// A receive that fails may have filled its buffer, if the message was too long.
void rk_requests_receive_now(RkReplayCall *call)
{
    RkRegions *received = &call->received;
    if (call->function->status &&
        (received->count || (received->is_broken && call->has_succeeded))) {
        rk_regions_exchange(received, exchange_length(call, 0));
    } else if (call->has_succeeded) {
        rk_regions_exchange(received, INT64_MAX);
    }
}

void rk_requests_add(RkReplayCall *call)
{
    const RkMpiFunction *function = call->function;
    RkWord handle = rk_call_handle_at(call, function->base.new_request);
    if (!function->row.persistent) {
        rk_regions_clear(&call->sent);
    }
    if (!call->sent.count && !call->received.count && !call->received.is_broken) {
        return;
    }
    bool is_shared = rk_table_get(&operations, handle);
    Operation *operation = keep_regions(&operations, handle, call);
    if (operation) {
        operation->is_persistent = function->row.persistent;
        operation->is_partitioned = function->row.partitions;
        operation->is_active = !operation->is_persistent;
        operation->has_length = !is_shared && function->receives_message;
    }
}

void rk_requests_start(RkReplayCall *call)
{
    const RkCall *row = &call->function->row;
    int n = row->count ? MAX((int)call->args[row->count], 0) : 1;
    if (!rk_mpi_is_readable(call->args[row->request], n * rk_call_element_size(call, 'q'))) {
        return;
    }
    for (int i = 0; i < n; i++) {
        Operation *operation =
            rk_table_get(&operations, to_c(call, rk_call_element(call, row->request, i)));
        if (operation) {
            operation->is_active = true;
            operation->is_cancelled = false;
            if (!operation->is_partitioned) {
                rk_regions_check(&operation->sent);
            }
        }
    }
}

// Partitions are filled after the start, and must stay as they are until the request is complete.
static void deliver(const RkReplayCall *call, Operation *operation, size_t status_index)
{
    if (operation->is_partitioned) {
        rk_regions_check(&operation->sent);
    }
    rk_regions_exchange(&operation->received,
                        operation->has_length ? exchange_length(call, status_index) : INT64_MAX);
    operation->is_active = false;
}

static void complete_one(RkReplayCall *call, size_t index, size_t status_index)
{
    const RkCall *row = &call->function->row;
    if (index >= call->n_requests) {
        return;
    }
    bool is_freed = false;
    if (!row->peeks) {
        rk_arguments_exchange_handle(call, row->request, index);
        is_freed = (RkWord)rk_call_element(call, row->request, index) != call->requests[index];
    }
    RkWord handle = to_c(call, call->requests[index]);
    if (call->has_succeeded || is_freed) {
        rk_windows_complete_request(handle);
    }
    Operation *operation = rk_table_get(&operations, handle);
    // After an error, a request that was not freed may still be under way.
    if (operation && operation->is_active &&
        (call->has_succeeded || is_freed || operation->is_persistent)) {
        deliver(call, operation, status_index);
        operation->is_active = !call->has_succeeded && !is_freed;
    }
    if (is_freed) {
        free_operation(&operations, handle);
    }
}

static void deliver_partition(const RkReplayCall *call)
{
    const Operation *operation = rk_table_get(&operations, to_c(call, call->one_request));
    size_t index = call->args[2];
    if (operation && operation->is_active && index < operation->received.count) {
        rk_regions_exchange(&(RkRegions){&operation->received.items[index], 1}, INT64_MAX);
    }
}

void rk_requests_complete(RkReplayCall *call)
{
    const RkCall *row = &call->function->row;
    int selector = row->index ? row->index : row->outcount;
    if (rk_call_is_flag_false(call) ||
        (selector && !rk_mpi_is_readable(call->args[selector], sizeof(int)))) {
        return;
    }
    size_t first = call->function->is_fortran;
    if (row->id == RK_CALL_Parrived) {
        deliver_partition(call);
    } else if (row->index) {
        complete_one(call, rk_call_element(call, row->index, 0) - first, 0);
    } else if (row->outcount) {
        size_t n = rk_call_element(call, row->outcount, 0);
        for (size_t i = 0; i < n && n <= call->n_requests; i++) {
            complete_one(call, rk_call_element(call, row->outcount + 1, i) - first, i);
        }
    } else {
        for (size_t i = 0; i < call->n_requests; i++) {
            complete_one(call, i, i);
        }
    }
}

void rk_requests_cancel(RkReplayCall *call)
{
    Operation *operation = rk_table_get(&operations, to_c(call, call->before[1]));
    if (operation) {
        operation->is_cancelled = true;
    }
}

// Nothing says when the data of a freed receive arrive.
void rk_requests_free(RkReplayCall *call)
{
    RkWord handle = to_c(call, call->before[1]);
    const Operation *operation = rk_table_get(&operations, handle);
    if (operation && operation->is_active && operation->received.count &&
        !operation->is_cancelled) {
        rk_stream_give_up(RK_LIMIT_FREED_RECEIVE);
    }
    free_operation(&operations, handle);
    rk_windows_forget_request(handle);
}

void rk_requests_begin_split_read(RkReplayCall *call)
{
    keep_regions(&split_reads, rk_call_handle_at(call, 1), call);
}

void rk_requests_end_split_read(RkReplayCall *call)
{
    RkWord file = rk_call_handle_at(call, 1);
    Operation *operation = rk_table_get(&split_reads, file);
    if (operation) {
        deliver(call, operation, 0);
    }
    free_operation(&split_reads, file);
}

bool rk_poll_has_failed(const RkReplayCall *call)
{
    int outcount = call->function->row.outcount;
    return rk_call_is_flag_false(call) ||
           (outcount && call->has_succeeded && rk_call_element(call, outcount, 0) == 0);
}

void rk_poll_fail(const RkReplayCall *call)
{
    const RkCall *row = &call->function->row;
    *(int *)call->args[row->outcount ? row->outcount : call->function->flag] = 0;
    if (row->index) {
        *(int *)call->args[row->index] = RK_MPI_UNDEFINED;
    }
}
