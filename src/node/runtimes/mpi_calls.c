#include "node/runtimes/mpi_calls.h"

#include "common/base/text.h"

#include <string.h>

// Names without "MPI_", in lower case, as rk_text_matches() patterns.
static const struct {
    RkMpiKind kind;
    const char *names;
} calls[] = {
    {RK_MPI_SEND, "send ssend rsend"},
    {RK_MPI_RECEIVE, "recv probe mprobe mrecv"},
    {RK_MPI_EXCHANGE,
     "sendrecv sendrecv_replace wait waitall waitany waitsome test testall "
     "testany testsome iprobe improbe buffer_detach win_lock win_lock_all "
     "win_unlock win_unlock_all win_flush win_flush_all win_start win_complete "
     "win_wait win_test win_flush_local win_flush_local_all parrived request_get_status"},
    {RK_MPI_COLLECTIVE,
     "barrier bcast reduce allreduce reduce_scatter reduce_scatter_block scan exscan gather "
     "gatherv allgather allgatherv scatter scatterv alltoall alltoallv alltoallw "
     "neighbor_allgather neighbor_allgatherv neighbor_alltoall neighbor_alltoallv "
     "neighbor_alltoallw init init_thread comm_dup comm_dup_with_info comm_split comm_split_type "
     "comm_create comm_create_group comm_spawn comm_spawn_multiple comm_accept comm_connect "
     "comm_disconnect cart_create cart_sub graph_create dist_graph_create "
     "dist_graph_create_adjacent intercomm_create intercomm_merge win_create win_create_dynamic "
     "win_allocate win_allocate_shared win_fence win_free file_open file_close file_sync "
     "file_set_view file_set_size file_read_all file_write_all file_read_at_all file_write_at_all "
     "file_read_ordered file_write_ordered file_preallocate file_set_atomicity file_seek_shared "
     "comm_create_from_group intercomm_create_from_groups file_set_info file_read_all_begin "
     "file_read_all_end file_write_all_begin file_write_all_end file_read_at_all_begin "
     "file_read_at_all_end file_write_at_all_begin file_write_at_all_end file_read_ordered_begin "
     "file_read_ordered_end file_write_ordered_begin file_write_ordered_end barrier_init "
     "bcast_init "
     "reduce_init allreduce_init reduce_scatter_init reduce_scatter_block_init scan_init "
     "exscan_init gather_init gatherv_init allgather_init allgatherv_init scatter_init "
     "scatterv_init alltoall_init alltoallv_init alltoallw_init neighbor_allgather_init "
     "neighbor_allgatherv_init neighbor_alltoall_init neighbor_alltoallv_init "
     "neighbor_alltoallw_init"},
    {RK_MPI_FINALIZE, "finalize"},
    {RK_MPI_OTHER, "abort isend issend irecv bsend start startall put get accumulate"},
};

static bool strip_suffix(char *name, const char *suffix)
{
    bool found = g_str_has_suffix(name, suffix);
    if (found) {
        name[strlen(name) - strlen(suffix)] = '\0';
    }
    return found;
}

// Returns the call's own name within the lower-case @function, which it shortens, or NULL.
static char *find_stem(char *function)
{
    // Open MPI's MPI_Init and MPI_Finalize jump to these, and so leave no frame of their own.
    if (rk_text_matches(function, "ompi_mpi_init ompi_mpi_finalize ompi_mpi_abort")) {
        return function + strlen("ompi_mpi_");
    }
    if (g_str_has_prefix(function, "ompi_")) {
        return strip_suffix(function, "_f") ? function + strlen("ompi_") : NULL;
    }
    if (!rk_text_matches(function, "mpi_* pmpi_* pmpir_*")) {
        return NULL;
    }
    char *stem = strchr(function, '_') + 1;
    static const char *const suffixes[] = {"_", "_", "_large", "_f08ts", "_f08", "_f", "_c"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        strip_suffix(stem, suffixes[i]);
    }
    return *stem ? stem : NULL;
}

bool rk_mpi_call_from_function(const char *function, bool in_mpi_library, RkMpiCall *call)
{
    g_autofree char *lower = function ? g_ascii_strdown(function, -1) : NULL;
    const char *stem = lower ? find_stem(lower) : NULL;
    if (!stem) {
        return false;
    }
    size_t row = 0;
    while (row < G_N_ELEMENTS(calls) && !rk_text_matches(stem, calls[row].names)) {
        row++;
    }
    // A plain lower-case name such as mpi_send is probably the user's own wrapper, since no binding
    // spells a call that way.
    bool is_plain = g_str_has_prefix(function, "mpi_") && g_str_equal(function, lower);
    if (!in_mpi_library && !g_str_has_prefix(function, "PMPI_") &&
        (row == G_N_ELEMENTS(calls) || is_plain)) {
        return false;
    }
    call->kind = row < G_N_ELEMENTS(calls) ? calls[row].kind : RK_MPI_OTHER;
    call->library = "MPI";
    call->name = rk_text_intern_printf("MPI_%c%s", g_ascii_toupper(stem[0]), stem + 1);
    return true;
}
