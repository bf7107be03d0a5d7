#include "rank/replay/mpi/local_calls.h"

#include "rank/replay/mpi/comms.h"
#include "rank/replay/mpi/stream.h"

static bool answer_int(const RkReplayCall *call, int position, int value)
{
    bool is_valid = !rk_mpi_is_placeholder(call->passed[position]);
    if (is_valid && rk_is_replaying()) {
        *(int *)call->passed[position] = value;
    }
    return is_valid;
}

static bool answer_state(const RkReplayCall *call, bool is_first_thread, RkWord *result)
{
    (void)is_first_thread;
    *result = 0;
    return answer_int(call, 1,
                      call->function->name[strlen("MPI_")] == 'I' ? rk_mpi_extras.is_initialized
                                                                  : rk_mpi_extras.is_finalized);
}

static bool answer_place(const RkReplayCall *call, bool is_first_thread, RkWord *result)
{
    const RkMpiFunction *function = call->function;
    RkWord handle = call->passed[1] & rk_mpi.abi.handle_mask;
    if (function->is_fortran) {
        // Open MPI's MPI_COMM_WORLD is 0 in Fortran.
        int32_t number = *(const int32_t *)call->passed[1];
        handle = number == 0       ? rk_mpi.abi.comm_world
                 : is_first_thread ? rk_handle_peek_fortran('c', number)
                                   : 0;
    }
    const RkCommShape *comm =
        is_first_thread && rk_mpi_is_running() ? rk_comm_find(handle) : rk_comm_find_world(handle);
    *result = 0;
    return comm && answer_int(call, 2,
                              function->name[strlen("MPI_Comm_")] == 'r' ? comm->rank : comm->size);
}

static bool answer_address(const RkReplayCall *call, bool is_first_thread, RkWord *result)
{
    (void)is_first_thread;
    if (rk_is_replaying()) {
        *(RkWord *)call->passed[2] = call->passed[1];
    }
    *result = 0;
    return true;
}

static bool answer_sum(const RkReplayCall *call, bool is_first_thread, RkWord *result)
{
    (void)is_first_thread;
    const RkWord *passed = call->passed;
    *result = strstr(call->function->name, "add") ? passed[1] + passed[2] : passed[1] - passed[2];
    return true;
}

RkLocalCall *rk_local_call_find(const RkMpiFunction *function)
{
    static const struct {
        const char *stems;
        RkLocalCall *answer;
    } calls[] = {{"Initialized Finalized", answer_state},
                 {"Comm_rank Comm_size", answer_place},
                 {"Address Get_address", answer_address},
                 {"Aint_add Aint_diff", answer_sum}};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        if (rk_mpi_function_is_among(function, calls[i].stems)) {
            return calls[i].answer;
        }
    }
    return NULL;
}
