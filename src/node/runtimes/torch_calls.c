#include "node/runtimes/torch_calls.h"

#include "common/base/text.h"

#define LIBRARY "torch.distributed"

static const struct {
    RkMpiKind kind;
    const char *functions;
} python_calls[] = {
    {RK_MPI_SEND, "send send_object_list"},
    {RK_MPI_RECEIVE, "recv recv_object_list"},
    {RK_MPI_COLLECTIVE,
     "all_reduce* all_gather* all_to_all* broadcast* reduce reduce_scatter* gather* scatter* "
     "barrier monitored_barrier init_process_group new_group new_subgroups* split_group"},
    {RK_MPI_FINALIZE, "destroy_process_group"},
};

// For calls that have no Python frame of their own.
static const struct {
    RkMpiKind kind;
    const char *functions, *name;
} native_calls[] = {
    {RK_MPI_COLLECTIVE, "c10d::Reducer::finalize_backward", "DDP's all_reduce of gradients"},
    {RK_MPI_COLLECTIVE, "c10d::Reducer::rebuild_buckets c10d::broadcast_coalesced",
     "DDP's broadcast"},
    {RK_MPI_COLLECTIVE, "c10d::verify_params_across_processes", "DDP's check of parameters"},
    {RK_MPI_EXCHANGE,
     "c10d::Work::wait c10d::ProcessGroup::Work::wait c10d::ProcessGroupGloo::SendWork::wait "
     "c10d::ProcessGroupGloo::RecvWork::wait c10d::ProcessGroupNCCL::WorkNCCL::wait",
     LIBRARY ".Work.wait"},
};

bool rk_torch_call_from_frame(const RkFrame *frame, RkMpiCall *call)
{
    bool is_python =
        frame->file && g_str_has_suffix(frame->file, "/torch/distributed/distributed_c10d.py");
    for (size_t i = 0; is_python && i < G_N_ELEMENTS(python_calls); i++) {
        if (rk_text_matches(frame->function, python_calls[i].functions)) {
            *call = (RkMpiCall){rk_text_intern_printf(LIBRARY ".%s", frame->function),
                                python_calls[i].kind, LIBRARY};
            return true;
        }
    }
    bool is_native = rk_text_matches(frame->function, "c10d::*");
    for (size_t i = 0; is_native && i < G_N_ELEMENTS(native_calls); i++) {
        if (rk_text_matches(frame->function, native_calls[i].functions)) {
            *call =
                (RkMpiCall){rk_text_intern(native_calls[i].name), native_calls[i].kind, LIBRARY};
            return true;
        }
    }
    return false;
}
