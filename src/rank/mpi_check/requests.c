#include "rank/mpi_check/requests.h"

#include "rank/mpi_check/comms.h"
#include "rank/mpi_check/handles.h"
#include "rank/mpi_check/messages.h"
#include "rank/mpi_check/request_table.h"
#include "rank/mpi_check/sites.h"
#include "rank/mpi_check/table.h"
#include "rank/mpi_check/trace.h"

enum {
    MAX_REQUESTS = 1 << 17, // A program that never completes its sends could have any number.
};

static size_t n_requests;

static void end_flights(RkMpiCall *call, RkRequest *request)
{
    for (int i = 0; i < RK_MAX_OPERANDS; i++) {
        rk_flight_end(call, request->flights[i]);
        request->flights[i] = NULL;
    }
}

static void free_request(RkRequest *request)
{
    end_flights(NULL, request);
    rk_shared_release(request->comm);
    rk_shared_release(request->message.buffer.type);
    free(request);
    n_requests--;
}

static void keep(RkRequest *request, bool is_oldest)
{
    if (!rk_request_table_add(request, is_oldest)) {
        free_request(request);
        rk_trace_step(RK_TRACE_GAP, 0, 0, 0);
    }
}

void rk_requests_add(RkMpiCall *call)
{
    const RkCall *row = call->row;
    int position = call->function->new_request;
    RkWord handle = rk_handle_behind(call, position);
    RkRequest *request = handle != rk_mpi.abi.request_null && n_requests < MAX_REQUESTS
                             ? malloc(sizeof *request)
                             : NULL;
    if (!request) {
        rk_trace_step(RK_TRACE_GAP, 0, 0, 0);
        return;
    }
    n_requests++;
    // Open MPI's Fortran bindings pass the address of a copy.
    RkWord address =
        call->is_profiled && rk_mpi.abi.kind != RK_ABI_MPICH ? 0 : call->args[position];
    *request = (RkRequest){.handle = handle,
                           address,
                           rk_site_of(call),
                           !row->persistent,
                           row->persistent,
                           .comm = rk_shared_hold(call->comm),
                           .work = call->work};
    // A flush also completes a transfer that has a request.
    for (int i = 0; row->family != RK_FAMILY_TRANSFER && i < call->work.n_buffers; i++) {
        request->flights[i] = rk_flight_begin(call, &call->work.buffers[i]);
    }
    if (row->persistent) {
        rk_handles_add('q', handle, call->site);
    }
    if (row->persistent && row->family == RK_FAMILY_POST && !row->partitions && !call->is_bad) {
        request->message = call->message;
        rk_shared_hold(request->message.buffer.type);
    }
    keep(request, false);
}

static void start(RkMpiCall *call, RkRequest *request)
{
    if (request->is_active) {
        rk_refuse(call, 0, (RkTraceMistake){RK_PROBLEM_STARTED_TWICE, .other_site = request->site});
        return;
    }
    request->is_active = true;
    request->is_cancelled = false;
    request->site = rk_site_of(call);
    call->work = (RkWork){0};
    if (request->message.buffer.parameter) {
        RkBuffer buffer = request->message.buffer;
        buffer.is_overlapped = rk_flights_check(call, &buffer);
        rk_flights_glimpse(call, &buffer);
        request->flights[0] = rk_flight_begin(call, &buffer);
        rk_messages_post(call, request->comm, &request->message);
    }
    request->work = call->work;
}

// After a wrong guess any of the others with the handle may be the one that is complete.
static void doubt_others(RkWord handle)
{
    RkRequest *oldest = rk_request_table_peek(handle);
    for (RkRequest *other = oldest ? oldest->older : NULL; other && !other->is_unsure;
         other = other->older) {
        other->is_unsure = true;
        end_flights(NULL, other);
    }
}

static bool waits_for_all(const RkCall *row)
{
    return row->family == RK_FAMILY_WAIT && !row->index && !row->outcount;
}

static void complete(RkMpiCall *call, RkRequest *request, RkWord status)
{
    int was_cancelled = 0;
    if (request->is_cancelled && status) {
        rk_mpi.test_cancelled(status, &was_cancelled);
    }
    if (request->is_cancelled && (!status || (was_cancelled && request->work.operations[0]))) {
        rk_messages_lose_order();
    }
    bool is_timed = !waits_for_all(call->row) || request->is_guess || request->is_unsure;
    rk_messages_complete(request->comm, &request->work, status,
                         (was_cancelled ? RK_TRACE_CANCELLED : 0) |
                             (is_timed ? RK_TRACE_TIMED : 0));
    end_flights(request->is_guess ? NULL : call, request);
    request->work = (RkWork){0};
    request->is_active = false;
}

// Returns the index of the request that has the @nth status, or -1 after the last.
static int find_completed(const RkMpiCall *call, int nth)
{
    const RkCall *row = call->row;
    if (row->flag && !*(const int *)call->args[row->flag]) {
        return -1;
    }
    if (row->outcount) {
        return nth < *(const int *)call->args[row->outcount]
                   ? ((const int *)call->args[row->outcount + 1])[nth]
                   : -1;
    }
    return row->index ? (nth == 0 ? *(const int *)call->args[row->index] : -1) : nth;
}

// Those that are still alive go back into the table, in their old order.
static void give_back(RkMpiCall *call)
{
    for (int i = call->n_requests; i-- > 0;) {
        RkRequest *request = call->requests[i];
        if (request && !request->is_released) {
            keep(request, true);
            call->requests[i] = NULL;
        }
    }
    for (int i = 0; i < call->n_requests; i++) {
        RkRequest *request = call->requests[i];
        if (request && request->is_guess) {
            doubt_others(request->handle);
        }
        if (request) {
            free_request(request);
        }
    }
    if (call->requests != call->few_requests) {
        free(call->requests);
    }
    free(call->statuses);
}

static void leave_completion(RkMpiCall *call, bool succeeded)
{
    const RkCall *row = call->row;
    RkWord statuses = call->args[row->status];
    bool has_statuses = statuses != rk_mpi.abi.status_ignore;
    for (int nth = 0, index;
         succeeded && (index = find_completed(call, nth)) >= 0 && index < call->n_requests; nth++) {
        RkRequest *request = call->requests[index];
        if (request && request->is_active) {
            complete(call, request, has_statuses ? statuses + nth * rk_mpi.abi.status_bytes : 0);
        }
        if (request) {
            request->is_released = !request->is_persistent && !row->peeks;
        }
    }
    // After an error it is not known which are complete, so none is held against the program.
    for (int i = 0; !succeeded && i < call->n_requests; i++) {
        if (call->requests[i]) {
            call->requests[i]->is_released = true;
        }
    }
    give_back(call);
}

// Tests whether a wait for the @index th request may take time that the trace does not account for.
// A request for MPI_PROC_NULL has a communicator, and neither operations nor buffers.
static bool is_untraced(const RkMpiCall *call, int index)
{
    const RkRequest *request = call->requests[index];
    if (!request) {
        return rk_abi_handle_at(&rk_mpi.abi, call->args[call->row->request], index) !=
               rk_mpi.abi.request_null;
    }
    const RkWork *work = &request->work;
    return request->is_active && !work->operations[0] && !work->operations[1] &&
           (!request->comm || !request->comm->id || work->n_buffers || request->is_persistent);
}

// One record stands for all the requests, since a loop may give the same ones many times. The call
// must be sure to end with an operation that is traced.
static void trace_wait_for_any(RkMpiCall *call)
{
    bool has_operation = false, has_other = false;
    for (int i = 0; i < call->n_requests; i++) {
        const RkRequest *request = call->requests[i];
        bool is_active = request && request->is_active;
        const uint64_t *operations = is_active ? request->work.operations : (uint64_t[2]){0};
        if (is_untraced(call, i) ||
            (is_active && (request->is_cancelled || !(operations[0] || operations[1])))) {
            return;
        }
        has_operation |= is_active;
        has_other |= operations[0] != 0;
    }
    if (has_operation) {
        rk_trace_step(RK_TRACE_WAITS_FOR_ANY, has_other ? 0 : RK_TRACE_RECEIVES, 0,
                      rk_site_of(call));
    }
}

static void enter_completion(RkMpiCall *call)
{
    const RkCall *row = call->row;
    bool needs_status = false, waits_for_more = false;
    for (int i = 0; i < call->n_requests; i++) {
        RkRequest *request = call->requests[i];
        waits_for_more |= call->n_requests > 1 && waits_for_all(row) && is_untraced(call, i);
        if (!request) {
            continue;
        }
        // It does not matter which is which if the call completes them all.
        request->is_guess &= !waits_for_all(row) || rk_request_table_peek(request->handle);
        if (waits_for_all(row)) {
            rk_flight_look(request->flights[0]);
        }
        needs_status |= request->work.has_wildcard || request->is_cancelled;
        bool is_sure = !request->is_guess && !request->is_unsure && !request->is_cancelled;
        for (int j = 0; waits_for_all(row) && is_sure && j < 2; j++) {
            if (request->work.operations[j]) {
                rk_trace_step(RK_TRACE_WAIT, 0, request->work.operations[j], rk_site_of(call));
            }
        }
    }
    if (row->family == RK_FAMILY_WAIT && !waits_for_all(row)) {
        trace_wait_for_any(call);
    }
    if (waits_for_more) {
        rk_trace_step(RK_TRACE_WAITS_FOR_MORE, 0, 0, 0);
    }
    if (needs_status && call->args[row->status] == rk_mpi.abi.status_ignore) {
        call->statuses = call->n_requests > 1 ? calloc(call->n_requests, sizeof(RkStatus)) : NULL;
        if (call->n_requests == 1 || call->statuses) {
            call->args[row->status] = (RkWord)(call->statuses ? call->statuses : &call->status);
        }
    }
    call->leave = leave_completion;
}

// The program learns in some other way when an active request that it frees is complete.
static void leave_free(RkMpiCall *call, bool succeeded)
{
    RkRequest *request = call->requests[0];
    if (request && succeeded) {
        if (request->is_cancelled && request->is_active) {
            rk_messages_lose_order();
        }
        rk_messages_complete(request->comm, &request->work, 0, RK_TRACE_ABANDONED);
        RkHandle *handle = request->is_persistent ? rk_handles_find('q', request->handle) : NULL;
        if (handle) {
            rk_handles_release(handle, 0);
        }
        request->is_released = true;
    }
    give_back(call);
}

// The requests stay out of the table during the call, since another thread may get their handles
// before this one has noted that they are complete.
static bool take_requests(RkMpiCall *call)
{
    const RkCall *row = call->row;
    RkWord array = call->args[row->request];
    int count = row->count ? rk_int_at(call, row->count) : 1;
    if (count > 0 && !array && !row->by_value) {
        return rk_refuse(call, row->request, (RkTraceMistake){RK_PROBLEM_NULL_POINTER});
    }
    call->statuses = NULL;
    call->requests = count <= RK_FEW_REQUESTS ? call->few_requests : calloc(count, sizeof(void *));
    if (!call->requests) {
        rk_trace_step(RK_TRACE_GAP, 0, 0, 0);
        return false;
    }
    size_t stride = rk_mpi.abi.handle_mask == UINT32_MAX ? sizeof(uint32_t) : sizeof(RkWord);
    for (call->n_requests = 0; call->n_requests < count; call->n_requests++) {
        int i = call->n_requests;
        call->requests[i] = row->by_value
                                ? rk_request_table_take(rk_handle_at(call, row->request), 0)
                                : rk_request_table_take(rk_abi_handle_at(&rk_mpi.abi, array, i),
                                                        array + i * stride);
    }
    return true;
}

void rk_requests_enter(RkMpiCall *call)
{
    const RkCall *row = call->row;
    bool completes = row->family == RK_FAMILY_WAIT || row->family == RK_FAMILY_TEST;
    if (!completes && !row->count &&
        rk_handle_behind(call, row->request) == rk_mpi.abi.request_null) {
        rk_refuse(call, row->request, (RkTraceMistake){RK_PROBLEM_NULL_HANDLE});
    }
    // MPI_Parrived has no status, and completes nothing.
    if (call->is_bad || (completes && !row->status) || !take_requests(call)) {
        return;
    }
    if (completes) {
        enter_completion(call);
        return;
    }
    if (row->family == RK_FAMILY_REQUEST_FREE) {
        call->leave = leave_free;
        return;
    }
    for (int i = 0; i < call->n_requests; i++) {
        if (call->requests[i] && row->family == RK_FAMILY_START) {
            start(call, call->requests[i]);
        } else if (call->requests[i]) {
            call->requests[i]->is_cancelled = true;
        }
    }
    give_back(call);
}

typedef struct {
    RkMpiCall *call;
    bool is_provisional;
} Finalize;

static void report_if_active(const RkRequest *request, void *data)
{
    const Finalize *finalize = data;
    RkTraceMistake mistake = {RK_PROBLEM_NEVER_COMPLETED, request->site, finalize->call->site};
    if (request->is_active && finalize->is_provisional) {
        rk_report_provisionally(finalize->call, mistake);
    } else if (request->is_active) {
        rk_report(finalize->call, NULL, mistake);
    }
}

void rk_requests_report_active(RkMpiCall *call, bool is_provisional)
{
    rk_site_of(call);
    rk_request_table_visit(report_if_active, &(Finalize){call, is_provisional});
}
