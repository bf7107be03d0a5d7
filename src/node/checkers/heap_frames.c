#include "node/checkers/heap_frames.h"

#include "common/base/text.h"
#include "node/checkers/heap_records.h"
#include "node/symbols/names.h"

// The system's libraries get no lines. But their functions tell which call of MPI a stack is in.
static void add_native_frame(RkLog *log, const RkHeapFrame *recorded, GArray *frames)
{
    RkFrame frame = {.module = *recorded->file ? rk_text_intern(recorded->file) : NULL,
                     .address = recorded->position};
    RkBinary *binary = frame.module ? rk_log_open_binary(log, frame.module) : NULL;
    const char *symbol = binary ? dwfl_module_addrname(binary->module, frame.address) : NULL;
    if (symbol && rk_path_is_system_or_runtime(frame.module)) {
        frame.function = rk_name_from_symbol(symbol, false, &frame.language);
    }
    rk_log_add_frame(log, frames, frame);
}

static void add_python_frames(const GPtrArray *recorded, GArray *frames)
{
    RK_FOREACH (const RkHeapFrame, code, recorded) {
        RkFrame frame = {rk_text_intern(code->function), rk_text_intern(code->file),
                         .language = rk_text_intern("python"), .line = code->position};
        if (code->function && code->file[0] != '<' && !rk_frame_is_python_library(&frame)) {
            g_array_append_val(frames, frame);
        }
    }
}

void rk_heap_frames_name(RkLog *log, const GPtrArray *recorded, GArray *frames)
{
    bool has_python = false;
    RK_FOREACH (const RkHeapFrame, code, recorded) {
        if (!has_python && (code->function || rk_text_matches(rk_text_basename(code->file),
                                                              "python python3* libpython3*"))) {
            has_python = true;
            add_python_frames(recorded, frames);
        }
        if (!code->function) {
            add_native_frame(log, code, frames);
        }
    }
}
