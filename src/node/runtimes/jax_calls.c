#include "node/runtimes/jax_calls.h"

#include "common/base/text.h"

static const struct {
    RkMpiKind kind;
    const char *file, *functions, *module;
} python_calls[] = {
    {RK_MPI_COLLECTIVE, "/jax/experimental/multihost_utils.py",
     "sync_global_devices broadcast_one_to_all process_allgather assert_equal", "multihost_utils"},
    {RK_MPI_COLLECTIVE, "/jax/_src/distributed.py", "initialize", "jax.distributed"},
    {RK_MPI_FINALIZE, "/jax/_src/distributed.py", "shutdown", "jax.distributed"},
};

// A collective within a compiled function has no Python frame. These are XLA's, for CPUs.
static const struct {
    RkMpiKind kind;
    const char *functions, *name;
} native_calls[] = {
    {RK_MPI_COLLECTIVE, "xla::cpu::AllReduceThunk::Execute xla::cpu::GlooCommunicator::AllReduce",
     "all-reduce"},
    {RK_MPI_COLLECTIVE, "xla::cpu::AllGatherThunk::Execute xla::cpu::GlooCommunicator::AllGather",
     "all-gather"},
    {RK_MPI_COLLECTIVE, "xla::cpu::AllToAllThunk::Execute xla::cpu::GlooCommunicator::AllToAll",
     "all-to-all"},
    {RK_MPI_COLLECTIVE,
     "xla::cpu::ReduceScatterThunk::Execute xla::cpu::GlooCommunicator::ReduceScatter",
     "reduce-scatter"},
    {RK_MPI_EXCHANGE,
     "xla::cpu::CollectivePermuteThunk::Execute xla::cpu::GlooCommunicator::CollectivePermute",
     "collective-permute"},
    {RK_MPI_COLLECTIVE, "xla::cpu::GlooCollectives::CreateCommunicators", "first collective"},
    {RK_MPI_COLLECTIVE, "xla::ExchangeTopologies", "exchange of devices"},
};

bool rk_jax_call_from_frame(const RkFrame *frame, RkMpiCall *call)
{
    for (size_t i = 0; frame->file && i < G_N_ELEMENTS(python_calls); i++) {
        if (g_str_has_suffix(frame->file, python_calls[i].file) &&
            rk_text_matches(frame->function, python_calls[i].functions)) {
            *call =
                (RkMpiCall){rk_text_intern_printf("%s.%s", python_calls[i].module, frame->function),
                            python_calls[i].kind, RK_JAX_LIBRARY};
            return true;
        }
    }
    bool is_native = rk_text_matches(frame->function, "xla::*");
    for (size_t i = 0; is_native && i < G_N_ELEMENTS(native_calls); i++) {
        if (rk_text_matches(frame->function, native_calls[i].functions)) {
            *call = (RkMpiCall){rk_text_intern_printf(RK_JAX_LIBRARY "'s %s", native_calls[i].name),
                                native_calls[i].kind, RK_JAX_LIBRARY};
            return true;
        }
    }
    return false;
}
