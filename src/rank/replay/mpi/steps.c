#include "rank/replay/mpi/steps.h"

#include "rank/replay/log_writer.h"
#include "rank/replay/mpi/arguments.h"
#include "rank/replay/mpi/comms.h"
#include "rank/replay/mpi/datatypes.h"
#include "rank/replay/mpi/operands.h"
#include "rank/replay/mpi/requests.h"
#include "rank/replay/mpi/stream.h"
#include "rank/replay/mpi/windows.h"

struct RkSteps {
    const char *stems;
    void (*after)(RkReplayCall *call); // If it has succeeded.
    void (*before)(RkReplayCall *call);
    bool synchronises; // Though its family does not say so.
};

static void note_init(RkReplayCall *call)
{
    (void)call;
    rk_mpi_extras.is_initialized = true;
    rk_comm_add(rk_mpi.abi.comm_world);
    rk_comm_add(rk_mpi.abi.comm_self);
}

static void note_finalize(RkReplayCall *call)
{
    (void)call;
    rk_mpi_extras.is_finalized = true;
}

static void note_session(RkReplayCall *call)
{
    rk_mpi_extras.n_sessions += call->function->row.family == RK_FAMILY_SESSION_INIT ? 1 : -1;
}

static void forget_comm(RkReplayCall *call)
{
    rk_comm_remove(rk_call_c_handle(call, 'c', call->before[1]));
}

// A rank that polls its own window may see a change one call before the log has it.
static void name_polling(RkReplayCall *call)
{
    if (rk_windows_exist()) {
        rk_log_name_limit(RK_LIMIT_SHARED_MEMORY, call->function->name);
    }
}

static const RkSteps all_steps[] = {
    {"Init Init_thread", note_init},
    {"Finalize", note_finalize},
    {"Session_init Session_finalize", note_session},
    {"Comm_free Comm_disconnect", forget_comm},
    {"Start Startall", NULL, rk_requests_start},
    {"Cancel", rk_requests_cancel},
    {"Request_free", rk_requests_free},
    {"Psend_init Precv_init", NULL, rk_operands_find_partitioned},
    {"Pack Pack_external", rk_operands_exchange_packed},
    {"Unpack Unpack_external", rk_operands_check_packed},
    {"Alloc_mem", rk_memory_allocate},
    {"Free_mem", rk_memory_free},
    {"Mrecv", .synchronises = true},

    {"Type_contiguous Type_dup Type_vector Type_create_hvector Type_hvector",
     rk_datatypes_make_vector},
    {"Type_indexed Type_create_indexed_block Type_create_hindexed Type_create_hindexed_block "
     "Type_hindexed Type_create_struct Type_struct",
     rk_datatypes_make_indexed},
    {"Type_create_resized", rk_datatypes_make_resized},
    {"Type_create_subarray", rk_datatypes_make_subarray},
    {"Type_create_darray", rk_datatypes_make_darray},
    {"Type_create_f90_integer Type_create_f90_real Type_create_f90_complex Type_match_size "
     "Type_get_value_index",
     rk_datatypes_make_basic},
    {"Type_get_contents", rk_datatypes_note_contents},
    {"Type_get_extent Type_get_extent_x Type_get_true_extent Type_get_true_extent_x Type_extent "
     "Type_lb Type_ub",
     rk_datatypes_correct_bounds},

    {"File_get_view", rk_datatypes_forget_view},
    {"File_read_all_begin File_read_at_all_begin File_read_ordered_begin",
     rk_requests_begin_split_read},
    {"File_read_all_end File_read_at_all_end File_read_ordered_end", rk_requests_end_split_read},

    {"Win_create Win_allocate Win_allocate_shared", rk_windows_create},
    {"Win_attach", rk_windows_attach},
    {"Win_detach", rk_windows_detach},
    {"Win_free", rk_windows_free, rk_windows_prepare_free},
    {"Win_fence Win_complete Win_unlock Win_unlock_all Win_flush Win_flush_all Win_flush_local "
     "Win_flush_local_all",
     rk_windows_complete},
    {"Win_sync", name_polling, .synchronises = true},
    {""},
};

const RkSteps *rk_steps_find(const RkMpiFunction *function)
{
    const RkSteps *steps = all_steps;
    while (*steps->stems && !rk_mpi_function_is_among(function, steps->stems)) {
        steps++;
    }
    return steps;
}

// Tests whether the program may learn from the call that another rank has written its window, or
// may let another rank know that it can.
static bool may_synchronise(const RkSteps *steps, const RkMpiFunction *function)
{
    RkFamily family = function->row.family;
    return rk_windows_exist() &&
           (steps->synchronises || (family < RK_FAMILY_OPAQUE && family != RK_FAMILY_TRANSFER));
}

void rk_steps_enter(const RkSteps *steps, RkReplayCall *call)
{
    const RkMpiFunction *function = call->function;
    rk_arguments_check(call);
    if (function->base.n_operands) {
        rk_operands_find(call);
    }
    if (steps->before) {
        steps->before(call);
    }
    if (!function->row.persistent) {
        rk_regions_check(&call->sent);
    }
    if (may_synchronise(steps, function) && !rk_function_is_poll(function)) {
        rk_windows_exchange(true);
    }
}

static void note_new_comm(RkReplayCall *call)
{
    const RkMpiFunction *function = call->function;
    for (int i = 1; i <= function->base.n_parameters; i++) {
        if (function->roles[i].element != 'c' || function->roles[i].direction != '>') {
            continue;
        }
        RkWord handle = rk_call_handle_at(call, i);
        if (function->base.new_request) {
            rk_comm_add_like(handle, rk_call_handle_at(call, function->comm));
        } else {
            rk_comm_add(handle);
        }
    }
}

static void note_success(const RkSteps *steps, RkReplayCall *call)
{
    const RkMpiFunction *function = call->function;
    if (call->sent.is_broken) {
        rk_stream_give_up(RK_LIMIT_BUFFER);
        return;
    }
    note_new_comm(call);
    if (function->row.fetches) {
        rk_windows_add_fetch(call);
    }
    if (function->base.new_request) {
        rk_requests_add(call);
    }
    if (steps->after) {
        steps->after(call);
    }
}

void rk_steps_leave(const RkSteps *steps, RkReplayCall *call)
{
    const RkMpiFunction *function = call->function;
    rk_arguments_exchange_results(call);
    if (may_synchronise(steps, function)) {
        rk_windows_exchange(rk_function_is_poll(function));
    }
    if (call->has_succeeded) {
        note_success(steps, call);
    }
    if (call->requests) {
        rk_requests_complete(call);
    }
    rk_requests_receive_now(call);
}
