#include "node/runtimes/call_in_progress.h"

#include "node/runtimes/frame_roles.h"

#include <string.h>

enum {
    MAX_COMPARED_BYTES = 2048,
};

const char *rk_machine_frame_symbol(const RkMachineFrame *frame)
{
    return frame->module
               ? rk_frames_at(rk_module_describe(frame->module, frame->address, false), 0)->function
               : NULL;
}

bool rk_call_in_progress_unwind(RkCallInProgress *self, RkModuleCache *modules,
                                const RkThread *thread)
{
    RkUnwinder unwinder = rk_unwinder_start(modules, self->snapshot, &thread->registers);
    self->n_frames = self->caller = 0;
    do {
        self->frames[self->n_frames++] = unwinder.frame;
    } while (self->n_frames < RK_MAX_CALL_FRAMES && rk_unwinder_step(&unwinder));

    // A binding or a profiling tool makes the same call again; the outermost is the user's.
    for (size_t i = 0; i < self->n_frames; i++) {
        const RkMachineFrame *frame = &self->frames[i];
        bool is_runtime = frame->module && rk_module_is_runtime(rk_module_name(frame->module));
        RkMpiCall call;
        if (rk_mpi_call_from_function(rk_machine_frame_symbol(frame), is_runtime, &call) &&
            call.name == self->call.name) {
            self->caller = i + 1;
        } else if (self->caller && !is_runtime) {
            return !frame->guessed;
        }
    }
    return false;
}

bool rk_call_in_progress_read(const RkCallInProgress *self, uint64_t address, void *buffer,
                              size_t size)
{
    return rk_memory_read_constant(self->snapshot->memory, address, buffer, size) == size;
}

bool rk_call_in_progress_lasts(const RkCallInProgress *self)
{
    if (self->caller + 1 >= self->n_frames) {
        return false;
    }
    uint64_t start = rk_registers_sp(&self->frames[self->caller - 1].registers);
    uint64_t end = rk_registers_sp(&self->frames[self->caller + 1].registers);
    size_t size = MIN(end - start, MAX_COMPARED_BYTES);
    RkMemory *memory = self->snapshot->memory;
    size_t late_before = rk_memory_late_reads(memory);
    char then[MAX_COMPARED_BYTES], now[MAX_COMPARED_BYTES];
    return rk_memory_read(memory, start, then, size) &&
           rk_memory_late_reads(memory) == late_before &&
           rk_call_in_progress_read(self, start, now, size) && memcmp(then, now, size) == 0;
}
