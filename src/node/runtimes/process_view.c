#include "node/runtimes/process_view.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>

enum {
    MAX_STRING_BYTES = 1024,
    MAX_FRAMES = 128,
    MAX_FRAME_BYTES = 32 * 1024,
};

// A module is located by its code, which its file's other mappings lie at a fixed distance from.
static RkModule *locate(const RkProcessView *view, const RkMapping *code, uint64_t *bias)
{
    uint64_t address = 0;
    RkModule *module = code->executable ? rk_module_cache_locate(view->modules, view->snapshot,
                                                                 code->start, &address)
                                        : NULL;
    *bias = code->start - address;
    return module;
}

static bool read_constant(const RkProcessView *view, uint64_t address, void *buffer, size_t size)
{
    const RkMapping *mapping = rk_maps_find(view->snapshot->maps, address);
    if (!mapping || !mapping->path || view->snapshot->live_tid) {
        return false;
    }
    RK_FOREACH_VALUE (const RkMapping, code, view->snapshot->maps->mappings) {
        uint64_t bias;
        RkModule *module =
            g_strcmp0(code->path, mapping->path) == 0 ? locate(view, code, &bias) : NULL;
        if (module) {
            return rk_module_read(module, address - bias, buffer, size);
        }
    }
    return false;
}

bool rk_process_view_read(const RkProcessView *view, uint64_t address, void *buffer, size_t size)
{
    return rk_memory_read_constant(view->snapshot->memory, address, buffer, size) == size ||
           read_constant(view, address, buffer, size);
}

uint64_t rk_process_view_word(const RkProcessView *view, uint64_t address)
{
    uint64_t word;
    return rk_process_view_read(view, address, &word, sizeof word) ? word : 0;
}

char *rk_process_view_string(const RkProcessView *view, uint64_t address)
{
    char text[MAX_STRING_BYTES + 1] = "";
    size_t got = rk_memory_read_constant(view->snapshot->memory, address, text, MAX_STRING_BYTES);
    while (got < MAX_STRING_BYTES && !memchr(text, '\0', got) &&
           read_constant(view, address + got, text + got, 1)) {
        got++;
    }
    return got ? g_strndup(text, got) : NULL;
}

uint64_t rk_process_view_find_symbol(const RkProcessView *view, const char *patterns,
                                     const char *symbol)
{
    RK_FOREACH_VALUE (const RkMapping, code, view->snapshot->maps->mappings) {
        uint64_t bias;
        RkModule *module = code->path && rk_text_matches(rk_text_basename(code->path), patterns)
                               ? locate(view, code, &bias)
                               : NULL;
        if (module) {
            uint64_t address = rk_module_find_symbol(module, symbol);
            return address ? address + bias : 0;
        }
    }
    return 0;
}

void rk_process_view_init(RkProcessView *view, RkModuleCache *modules, const RkSnapshot *snapshot)
{
    *view = (RkProcessView){modules, snapshot};
    RkCallLog *log = &view->log;
    uint64_t address = rk_process_view_find_symbol(view, "librankle-preload.*", RK_CALL_LOG_SYMBOL);
    if (!address ||
        rk_memory_read_constant(snapshot->memory, address, log, sizeof *log) != sizeof *log ||
        log->magic != RK_CALL_LOG_MAGIC) {
        memset(log, 0, sizeof *log);
    }
    log->n_failures = MIN(log->n_failures, RK_FAILED_CALLS_KEPT);
    log->n_handle_slots = MIN(log->n_handle_slots, RK_MAX_HANDLE_SLOTS);
    log->fortran_message[sizeof log->fortran_message - 1] = '\0';
    for (size_t i = 0; i < RK_FAILED_CALLS_KEPT; i++) {
        RkLoggedFailure *failure = &log->failures[i];
        failure->text[sizeof failure->text - 1] = '\0';
        failure->message[sizeof failure->message - 1] = '\0';
    }
}

const char *rk_machine_frame_function(const RkMachineFrame *frame)
{
    return frame->module
               ? rk_frames_at(rk_module_describe(frame->module, frame->address, false), 0)->function
               : NULL;
}

const char *rk_process_view_name_function(const RkProcessView *view, uint64_t pc)
{
    RkMachineFrame frame = {0};
    frame.module = rk_module_cache_locate(view->modules, view->snapshot, pc, &frame.address);
    return rk_machine_frame_function(&frame);
}

int64_t rk_process_view_mapped_bytes(const RkProcessView *view, uint64_t address, int64_t bytes)
{
    uint64_t end = address;
    for (const RkMapping *mapping;
         end - address < (uint64_t)bytes && (mapping = rk_maps_find(view->snapshot->maps, end));) {
        end = mapping->end;
    }
    return (int64_t)MIN(end - address, (uint64_t)bytes);
}

GArray *rk_process_view_unwind(const RkProcessView *view, const RkThread *thread)
{
    GArray *frames = g_array_new(false, false, sizeof(RkMachineFrame));
    if (!thread->problem) {
        RkUnwinder unwinder = rk_unwinder_start(view->modules, view->snapshot, &thread->registers);
        do {
            g_array_append_val(frames, unwinder.frame);
        } while (frames->len < MAX_FRAMES && rk_unwinder_step(&unwinder));
    }
    return frames;
}

GBytes *rk_process_view_read_frame(const RkProcessView *view, const GArray *frames, size_t index,
                                   uint64_t *start)
{
    const RkMachineFrame *frame = &g_array_index(frames, RkMachineFrame, index);
    *start = rk_registers_sp(&frame->registers);
    size_t size = index + 1 < frames->len ? rk_registers_sp(&frame[1].registers) - *start : 0;
    size = size <= MAX_FRAME_BYTES ? size : 0;
    void *bytes = g_malloc(size);
    return g_bytes_new_take(bytes,
                            rk_memory_read(view->snapshot->memory, *start, bytes, size) ? size : 0);
}
