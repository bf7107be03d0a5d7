#include "common/model/stack.h"

RkStack *rk_stack_new(void)
{
    RkStack *stack = g_new(RkStack, 1);
    *stack = (RkStack){.ranks = rk_rank_set_new(), .threads = 1, .frames = rk_frames_new()};
    return stack;
}

RkStack *rk_stack_copy(const RkStack *stack)
{
    RkStack *copy = g_memdup2(stack, sizeof *stack);
    copy->ranks = rk_rank_set_copy(stack->ranks);
    copy->frames = g_array_append_vals(rk_frames_new(), stack->frames->data, stack->frames->len);
    return copy;
}

void rk_stack_free(RkStack *stack)
{
    if (stack) {
        rk_rank_set_free(stack->ranks);
        g_array_unref(stack->frames);
        g_free(stack);
    }
}

bool rk_stack_is_main(const RkStack *stack)
{
    return g_strcmp0(stack->thread, "main") == 0;
}

bool rk_stack_is_fatal_traceback(const RkStack *stack)
{
    return stack->exception && !stack->handled && rk_stack_is_main(stack);
}

bool rk_stack_is_dead_thread(const RkStack *stack)
{
    return stack->exception && !stack->handled && !rk_stack_is_main(stack);
}

guint rk_stack_hash(gconstpointer stack)
{
    const RkStack *self = stack;
    guint hash = (g_direct_hash(self->thread) * 33 + g_direct_hash(self->waits)) * 33 +
                 g_direct_hash(self->awaited_task) + g_direct_hash(self->note) +
                 g_direct_hash(self->program);
    for (size_t i = 0; i < self->frames->len; i++) {
        const RkFrame *frame = rk_frames_at(self->frames, i);
        hash = hash * 33 + rk_frame_hash(frame) + g_direct_hash(frame->locals) +
               g_direct_hash(frame->checksums);
    }
    return hash;
}

gboolean rk_stack_equal(gconstpointer a, gconstpointer b)
{
    const RkStack *x = a, *y = b;
    return x->app == y->app && x->thread == y->thread && x->program == y->program &&
           x->note == y->note && x->waits == y->waits && x->exception == y->exception &&
           x->handled == y->handled && x->holds_gil == y->holds_gil && x->child == y->child &&
           x->failed == y->failed && x->mpi_thread == y->mpi_thread && x->parked == y->parked &&
           x->task_state == y->task_state && x->awaited_task == y->awaited_task &&
           rk_gpu_equal(&x->gpu, &y->gpu) && rk_frames_equal(x->frames, y->frames);
}

void rk_stack_absorb(RkStack *stack, const RkStack *other)
{
    if (rk_rank_set_next(other->ranks, 0) < rk_rank_set_next(stack->ranks, 0)) {
        stack->pid = other->pid;
    }
    rk_rank_set_add_all(stack->ranks, other->ranks);
    stack->threads += other->threads;
    RkGpuThreads *gpu = &stack->gpu;
    gpu->in_blocks = gpu->in_blocks == other->gpu.in_blocks ? gpu->in_blocks : NULL;
    gpu->in_threads = gpu->in_threads == other->gpu.in_threads ? gpu->in_threads : NULL;
    gpu->stopped_at = gpu->stopped_at == other->gpu.stopped_at ? gpu->stopped_at : NULL;
}
