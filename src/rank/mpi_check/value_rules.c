#include "rank/mpi_check/value_rules.h"

#include "rank/mpi_check/comms.h"
#include "rank/mpi_check/handles.h"
#include "rank/mpi_check/memory.h"
#include "rank/mpi_check/sites.h"

static bool check_range(RkMpiCall *call, int position, int64_t value, int64_t low, int64_t high)
{
    return (value >= low && value <= high) ||
           rk_refuse(call, position,
                     (RkTraceMistake){RK_PROBLEM_OUT_OF_RANGE, .numbers = {value, low, high}});
}

static bool has_array(RkMpiCall *call, int position, int64_t count)
{
    return count > 0 && (call->args[position] ||
                         rk_refuse(call, position, (RkTraceMistake){RK_PROBLEM_NULL_POINTER}));
}

static void check_group_ranks(RkMpiCall *call)
{
    RkWord group = rk_handle_at(call, 1);
    const RkHandle *known = rk_handles_find('g', group);
    int count = rk_int_at(call, 2), size = 0;
    if (!known || !known->n_references || !has_array(call, 3, count) ||
        rk_mpi.abi.group_size(group, &size) != 0) {
        return;
    }
    bool *is_named = calloc(size + 1, sizeof *is_named);
    for (int i = 0; is_named && i < count && !call->is_bad; i++) {
        int rank = ((const int *)call->args[3])[i];
        if (!check_range(call, 3, rank, 0, size - 1)) {
            break;
        }
        if (is_named[rank]) {
            rk_refuse(call, 3, (RkTraceMistake){RK_PROBLEM_REPEATED, .numbers = {rank}});
        }
        is_named[rank] = true;
    }
    free(is_named);
}

static void check_grid(RkMpiCall *call)
{
    int n_dimensions = rk_int_at(call, 2);
    int64_t n_ranks = 1;
    for (int i = 0; i < n_dimensions && has_array(call, 3, 1) && has_array(call, 4, 1); i++) {
        int length = ((const int *)call->args[3])[i];
        if (length < 0) {
            rk_refuse(call, 3, (RkTraceMistake){RK_PROBLEM_NEGATIVE, .numbers = {length}});
        }
        n_ranks = n_ranks <= INT32_MAX && length >= 0 ? n_ranks * length : n_ranks;
    }
    if (call->comm && n_ranks > call->comm->n_peers) {
        rk_refuse(
            call, 3,
            (RkTraceMistake){RK_PROBLEM_LARGE_GRID, .numbers = {n_ranks, call->comm->n_peers}});
    }
}

// Returns how many dimensions the call's communicator has, or -1.
static int check_cartesian(RkMpiCall *call)
{
    const RkAbi *abi = &rk_mpi.abi;
    int topology = 0, n_dimensions = -1;
    if (!call->comm || !abi->cartdim_get || abi->topo_test(rk_handle_at(call, 1), &topology) != 0) {
        return -1;
    }
    if (topology == abi->cart) {
        abi->cartdim_get(rk_handle_at(call, 1), &n_dimensions);
    } else {
        rk_refuse(call, 1, (RkTraceMistake){RK_PROBLEM_NOT_CARTESIAN});
    }
    return n_dimensions;
}

static void check_is_cartesian(RkMpiCall *call)
{
    check_cartesian(call);
}

static void check_direction(RkMpiCall *call)
{
    int n_dimensions = check_cartesian(call);
    if (n_dimensions > 0) {
        check_range(call, 2, rk_int_at(call, 2), 0, n_dimensions - 1);
    }
}

static void check_grid_rank(RkMpiCall *call)
{
    if (check_cartesian(call) >= 0) {
        check_range(call, 2, rk_int_at(call, 2), 0, call->comm->n_peers - 1);
    }
}

static void check_blocks(RkMpiCall *call)
{
    int64_t count = rk_number_at(call, 1);
    for (int i = 0; i < count && has_array(call, 2, 1) && has_array(call, 3, 1); i++) {
        int64_t length = rk_element_at(call, 2, i);
        if (length < 0) {
            rk_refuse(call, 2, (RkTraceMistake){RK_PROBLEM_NEGATIVE, .numbers = {length}});
        }
    }
}

static void check_members(RkMpiCall *call)
{
    check_blocks(call);
    for (int i = 0; i < rk_number_at(call, 1) && !call->is_bad && has_array(call, 4, 1); i++) {
        if (rk_abi_handle_at(&rk_mpi.abi, call->args[4], i) == rk_mpi.abi.datatype_null &&
            rk_element_at(call, 2, i) > 0) {
            rk_refuse(call, 4, (RkTraceMistake){RK_PROBLEM_NULL_HANDLE});
        }
    }
}

static void check_subarray(RkMpiCall *call)
{
    for (int i = 0; i < rk_int_at(call, 1) && has_array(call, 2, 1) && has_array(call, 3, 1) &&
                    has_array(call, 4, 1);
         i++) {
        int64_t whole = rk_element_at(call, 2, i), part = rk_element_at(call, 3, i);
        // MPIs differ on where an empty part may start.
        if (check_range(call, 3, part, 0, whole) && part > 0) {
            check_range(call, 4, rk_element_at(call, 4, i), 0, whole - part);
        }
    }
}

static void check_leader(RkMpiCall *call)
{
    if (call->comm && check_range(call, 2, rk_int_at(call, 2), 0, call->comm->n_peers - 1) &&
        call->comm->rank == rk_int_at(call, 2)) {
        check_range(call, 5, rk_int_at(call, 5), 0, rk_mpi.tag_ub);
    }
}

static void check_group_tag(RkMpiCall *call)
{
    check_range(call, 3, rk_int_at(call, 3), 0, rk_mpi.tag_ub);
}

// The size follows the address.
static void check_memory_at(RkMpiCall *call, int position)
{
    static RkType bytes = {.bytes = 1, .extent = 1, .span = {0, 1}};
    RkBuffer buffer = {call->args[position], rk_number_at(call, position + 1), &bytes,
                       &call->function->parameters[position]};
    if (buffer.address && buffer.count > 0) {
        rk_memory_check(call, &buffer, (RkSpan){0, buffer.count});
    }
}

static void check_first_memory(RkMpiCall *call)
{
    check_memory_at(call, 1);
}

static void check_second_memory(RkMpiCall *call)
{
    check_memory_at(call, 2);
}

static const struct {
    const char *stem;
    RkValueRule *rule;
} rules[] = {
    {"Buffer_attach", check_first_memory},
    {"Cart_coords", check_grid_rank},
    {"Cart_create", check_grid},
    {"Cart_get", check_is_cartesian},
    {"Cart_rank", check_is_cartesian},
    {"Cart_shift", check_direction},
    {"Cart_sub", check_is_cartesian},
    {"Cartdim_get", check_is_cartesian},
    {"Comm_create_group", check_group_tag},
    {"Group_excl", check_group_ranks},
    {"Group_incl", check_group_ranks},
    {"Intercomm_create", check_leader},
    {"Type_create_hindexed", check_blocks},
    {"Type_create_struct", check_members},
    {"Type_create_subarray", check_subarray},
    {"Type_indexed", check_blocks},
    {"Win_attach", check_second_memory},
    {"Win_create", check_first_memory},
};

RkValueRule *rk_value_rule_find(const RkFunction *function)
{
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        if (rk_function_is(function, rules[i].stem)) {
            return rules[i].rule;
        }
    }
    return NULL;
}
