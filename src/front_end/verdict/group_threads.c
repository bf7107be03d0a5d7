#include "front_end/verdict/group_threads.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/thread_owners.h"

#include <string.h>

// All tables of functions and modules are rk_text_matches() patterns.
static const char work_waits[] =
    "c10d::Work::wait c10d::ProcessGroup::Work::wait c10d::ProcessGroupGloo::SendWork::wait "
    "c10d::ProcessGroupGloo::RecvWork::wait c10d::ProcessGroupGloo::AsyncWork::wait "
    "c10d::ProcessGroupNCCL::WorkNCCL::wait";
static const char future_waits[] = "c10::ivalue::Future::wait*";
// They drop the error of the function that they call, or keep it for later.
static const char error_droppers[] =
    "__del__ PyObject_CallFinalizer* PyObject_ClearWeakRefs handle_weakrefs atexit_callfuncs* "
    "c10::ivalue::Future::invokeCallback* c10::ivalue::Future::then* "
    "torch::jit::PythonFutureWrapper::* ffi_closure* closure_fcn";
static const char setup_calls[] =
    "torch.distributed.init_process_group torch.distributed.new_group "
    "torch.distributed.new_subgroups* torch.distributed.split_group";
static const char backend_functions[] = "gloo::* c10d::*";
static const char backend_threads[] = "pt_nccl_* pt_gloo_* gloo_*";
static const char rpc_functions[] = "tensorpipe::* torch::distributed::rpc::*";
static const char rpc_threads[] = "TP_*";
static const char torch_modules[] = "libtorch* libc10* libnccl* librccl* libgomp* libopenblas* "
                                    "libscipy_openblas* libcuda* libamdhip64* libhsa-runtime*";

// Threads that run only the code in one of these feed queues, draw progress bars or write logs.
static const char *const idle_packages[] = {
    "/multiprocessing/queues.py",
    "/concurrent/futures/",
    "/torch/utils/data/",
    "/tqdm/",
    "/tensorboard/",
    "/tensorboardX/",
    "/wandb/",
    "/logging/",
};

static bool is_in_file(const RkFrame *frame, const char *part)
{
    return rk_frame_is_python(frame) && frame->file && strstr(frame->file, part);
}

static const RkFrame *find_function(const RkStack *stack, const char *pattern)
{
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        if (rk_text_matches(frame->function, pattern)) {
            return frame;
        }
    }
    return NULL;
}

static const RkFrame *innermost_python(const RkStack *stack)
{
    for (guint i = stack->frames->len; i-- > 0;) {
        if (rk_frame_is_python(rk_frames_at(stack->frames, i))) {
            return rk_frames_at(stack->frames, i);
        }
    }
    return NULL;
}

// Tests whether the thread is in the GPU's runtime, and sets *@call to how it came there.
static bool is_in_gpu(const RkStack *stack, const char **call)
{
    bool found = false;
    for (guint i = stack->frames->len; i-- > 0;) {
        const RkFrame *frame = rk_frames_at(stack->frames, i);
        if (rk_frame_is_python(frame)) {
            break;
        }
        bool is_api = rk_text_matches(frame->function, "cuda* hip* nccl*");
        found |= is_api || rk_module_is_gpu(frame->module);
        if (found && rk_text_matches(frame->function, "at::native::_local_scalar_dense*")) {
            *call = rk_text_intern(".item()");
            break;
        }
        *call = is_api ? frame->function : *call;
    }
    return found;
}

static bool is_exiting(const RkStack *stack)
{
    return rk_stack_is_main(stack) && !innermost_python(stack) &&
           find_function(stack, "exit Py_Finalize* Py_Exit __run_exit_handlers");
}

bool rk_stack_sets_up_group(const RkStack *stack)
{
    RkActivity activity = rk_stack_activity(stack);
    return activity.mpi && rk_text_matches(activity.mpi_call.name, setup_calls);
}

static bool drops_errors(const RkStack *stack)
{
    const RkFrame *dropper = find_function(stack, error_droppers);
    const RkFrame *script = innermost_python(stack);
    return dropper && script && dropper < script;
}

static RkGroupThreads describe(const RkStack *stack)
{
    RkGroupThreads seen = {RK_HOST_ELSEWHERE, rk_stack_activity(stack)};
    const RkMpiCall *call = seen.activity.mpi ? &seen.activity.mpi_call : NULL;
    bool is_in_torch = call && g_str_equal(call->library, "torch.distributed");
    bool is_in_ddp = find_function(stack, "c10d::Reducer::finalize_backward");
    bool is_in_future = find_function(stack, future_waits);
    seen.drops_errors = drops_errors(stack);
    seen.is_blocked = find_function(stack, work_waits) || is_in_ddp;
    if (is_in_torch && (rk_text_matches(call->name, setup_calls) ||
                        g_str_has_suffix(call->name, ".monitored_barrier"))) {
        seen.state = RK_HOST_IN_SETUP;
    } else if (is_in_torch ? call->kind == RK_MPI_FINALIZE : !call && is_exiting(stack)) {
        seen.state = RK_HOST_LEAVING;
    } else if (is_in_gpu(stack, &seen.gpu_call)) {
        seen.state = RK_HOST_IN_GPU;
        seen.is_blocked = true;
    } else if (is_in_torch && (is_in_ddp || rk_frame_is_python(seen.activity.mpi))) {
        seen.state = is_in_ddp ? RK_HOST_IN_DDP : RK_HOST_IN_CALL;
    } else if (is_in_torch || seen.is_blocked || (is_in_future && !call)) {
        seen.state = RK_HOST_IN_WORK;
    }
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        seen.is_loading |= is_in_file(frame, "/torch/utils/data/dataloader.py");
    }
    return seen;
}

static bool may_run_script(const RkStack *stack)
{
    const RkFrame *task = NULL;
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        if (rk_frame_is_python(frame) && !frame->glue && !rk_frame_is_python_library(frame)) {
            return !stack->parked;
        }
        task =
            task || !rk_frame_is_python(frame) || is_in_file(frame, "/threading.py") ? task : frame;
    }
    // A pool's worker that has a task may come to run anything.
    const RkFrame *innermost = innermost_python(stack);
    if (task && is_in_file(task, "/concurrent/futures/") && task != innermost) {
        return !stack->parked;
    }
    for (size_t i = 0; task && i < G_N_ELEMENTS(idle_packages); i++) {
        if (is_in_file(task, idle_packages[i])) {
            return false;
        }
    }
    return innermost && !stack->parked;
}

// Another process may have it run any function.
static bool serves_rpc(const RkStack *stack)
{
    return rk_text_matches(stack->thread, rpc_threads) || find_function(stack, rpc_functions);
}

static bool is_foreign(const RkStack *stack)
{
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        if (rk_frame_is_python(frame) || rk_text_matches(frame->module, torch_modules)) {
            return false;
        }
    }
    return !stack->parked && !rk_stack_works_only_for_mpi(stack);
}

// A forked worker also has the frames of the loop that started it, which say nothing of its work.
static const RkFrame *find_fetch(const RkStack *stack)
{
    const RkFrame *found = NULL;
    bool fetches = false;
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        bool is_users = rk_frame_is_python(frame) && rk_frame_is_users(stack, frame);
        found = fetches && is_users ? frame : found;
        fetches |= is_in_file(frame, "/torch/utils/data/_utils/worker.py");
    }
    return found || !fetches || !find_function(stack, "fetch") ? found : innermost_python(stack);
}

static void take_position(RkGroupThreads *threads, const RkGroupThreads *seen)
{
    threads->state = seen->state;
    threads->activity = seen->activity.place ? seen->activity : threads->activity;
    threads->gpu_call = seen->gpu_call;
    threads->is_blocked = seen->is_blocked;
    threads->is_loading = seen->is_loading;
    threads->drops_errors |= seen->drops_errors;
}

// @joins marks the ranks whose main thread waits for another of its threads.
static void add_main(RkGroupThreads *threads, bool *joins, uint32_t size, const RkStack *stack)
{
    RkGroupThreads seen = describe(stack);
    const RkFrame *innermost = innermost_python(stack);
    bool does_join = innermost && (is_in_file(innermost, "/threading.py") ||
                                   is_in_file(innermost, "/torch/autograd/"));
    RK_FOREACH_RANK (rank, stack->ranks) {
        if (rank < size) {
            take_position(&threads[rank], &seen);
            joins[rank] = does_join && seen.state == RK_HOST_ELSEWHERE;
        }
    }
}

static void add_side(RkGroupThreads *threads, const bool *joins, uint32_t size,
                     const RkStack *stack)
{
    bool has_python = innermost_python(stack),
         is_other = may_run_script(stack) || serves_rpc(stack);
    bool is_native = is_foreign(stack);
    bool is_backends = !has_python && (find_function(stack, backend_functions) ||
                                       rk_text_matches(stack->thread, backend_threads));
    // With a GPU, the backward pass has a thread of its own.
    bool works = has_python || rk_text_matches(stack->thread, "pt_autograd*");
    RkGroupThreads seen = works ? describe(stack) : (RkGroupThreads){0};
    RK_FOREACH_RANK (rank, stack->ranks) {
        if (rank >= size) {
            break;
        }
        threads[rank].has_other |= is_other;
        threads[rank].has_foreign |= is_native;
        threads[rank].backend_aborted |= stack->failed && is_backends;
        if (joins[rank] && seen.state >= RK_HOST_IN_GPU) {
            take_position(&threads[rank], &seen);
        }
    }
}

static void add_relatives(RkGroupThreads *threads, uint32_t size, const RkStack *stack)
{
    const RkFrame *worker = stack->child && !stack->exception ? find_fetch(stack) : NULL;
    RkActivity activity = rk_stack_activity(stack);
    RK_FOREACH_RANK (rank, stack->ranks) {
        if (rank < size && !stack->child) {
            threads[rank].traceback = stack;
            threads[rank].activity = activity;
        } else if (rank < size && worker && threads[rank].is_loading) {
            threads[rank].worker = worker;
        }
    }
}

static void note_computing(RkGroupThreads *threads, uint32_t size, const RkReport *report)
{
    RK_FOREACH (const RkRankWaits, waits, report->thread_waits->items) {
        RK_FOREACH (const RkThreadWait, thread, waits->threads) {
            bool computes =
                thread->is_main && thread->process == 0 && !thread->is_blocked && !thread->waits;
            for (uint32_t rank = 0;
                 computes && (rank = rk_rank_set_next(waits->ranks, rank)) < size; rank++) {
                threads[rank].computes =
                    threads[rank].state == RK_HOST_ELSEWHERE && !threads[rank].activity.mpi;
            }
        }
    }
}

RkGroupThreads *rk_group_threads_survey(const RkReport *report, uint32_t size)
{
    RkGroupThreads *threads = g_new0(RkGroupThreads, size);
    g_autofree bool *joins = g_new0(bool, size);
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (!stack->child && !stack->exception && rk_stack_is_main(stack)) {
            add_main(threads, joins, size, stack);
        }
    }
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (stack->child || rk_stack_is_fatal_traceback(stack)) {
            add_relatives(threads, size, stack);
        } else if (!rk_stack_is_main(stack) && !stack->exception && !stack->gpu.kernel) {
            add_side(threads, joins, size, stack);
        }
    }
    note_computing(threads, size, report);
    return threads;
}
