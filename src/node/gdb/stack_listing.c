#include "node/gdb/stack_listing.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/doctor/paths.h"
#include "node/gdb/inferior_commands.h"
#include "node/gdb/libraries.h"
#include "node/gdb/unwind_files.h"
#include "node/symbols/names.h"

#include <string.h>

static bool has_parameters(const char *function)
{
    const char *close = strrchr(function, ')');
    const char *rest = close && g_str_has_prefix(close, ") const") ? close + strlen(") const")
                       : close                                     ? close + 1
                                                                   : NULL;
    return rest && !rest[strspn(rest, " &")];
}

// An OpenMP region is named after its host's symbol. In Fortran, gdb puts the host's name before
// that, as in relax::__heat_MOD_relax._omp_fn.0, which is to be heat::relax._omp_fn.0.
static const char *name_region(const char *signature, bool is_fortran)
{
    g_auto(GStrv) parts = g_regex_split_simple("^(?:(?:.*::)?(\\w+)::)?(\\w+)(\\._omp_fn\\.\\d+)",
                                               signature, G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 4) {
        return rk_name_from_signature(signature);
    }
    const char *language, *host = parts[1];
    g_autofree char *symbol = g_strconcat(parts[2], parts[3], NULL);
    return *host && !strstr(symbol, "_MOD_") ? rk_text_intern_printf("%s%s", host, parts[3])
                                             : rk_name_from_symbol(symbol, is_fortran, &language);
}

const char *rk_gdb_name_function(const char *signature, const char *file)
{
    const char *function = signature;
    // The C library's name for its own calls of a public function.
    if (rk_text_matches(function, "__GI_*")) {
        function += strlen("__GI");
        function += strspn(function, "_");
    }
    if (function && strstr(function, RK_REGION_MARK)) {
        return name_region(function, rk_path_is_fortran(file));
    }
    // A replay's MPI functions have this version.
    if (function && g_str_has_suffix(function, "@RANKLE")) {
        g_autofree char *own = g_strndup(function, strcspn(function, "@"));
        return rk_text_intern(own);
    }
    // cuda-gdb calls a kernel's own copy of a device function "put(int) [clone scatter(int*)]".
    const char *clone = function ? strstr(function, " [clone ") : NULL;
    if (clone && clone[strlen(" [clone ")] != '.') {
        g_autofree char *own = g_strndup(function, clone - function);
        return rk_name_from_signature(own);
    }
    // gdb leaves the parameters in a name that it cannot parse, or that has no debug information.
    if (function && has_parameters(function)) {
        function = rk_name_from_signature(function);
    }
    return g_strcmp0(function, "??") ? rk_text_intern(function) : NULL;
}

static uint64_t find_object(const json_t *frame)
{
    const json_t *first = json_array_get(json_object_get(frame, "args"), 0);
    const char *value = rk_text_matches(rk_mi_text(first, "name"), "this __closure")
                            ? rk_mi_text(first, "value")
                            : NULL;
    const char *digits = value ? strstr(value, "0x") : NULL;
    return digits ? g_ascii_strtoull(digits, NULL, 16) : 0;
}

RkNativeFrame rk_native_frame_from_mi(const json_t *frame)
{
    return (RkNativeFrame){
        .level = (int)rk_mi_number(frame, "level"),
        .address = rk_mi_number(frame, "addr"),
        .function = rk_gdb_name_function(rk_mi_text(frame, "func"), rk_mi_text(frame, "fullname")),
        .signature = rk_text_intern(rk_mi_text(frame, "func")),
        .file = rk_text_intern(rk_mi_text(frame, "fullname")),
        .line = rk_mi_number(frame, "line"),
        .object = find_object(frame),
    };
}

void rk_native_stack_from_mi(RkNativeStack *stack, const json_t *result)
{
    const json_t *frames = json_object_get(result, "stack");
    g_array_set_size(stack->frames, 0);
    for (size_t i = 0; i < json_array_size(frames); i++) {
        RkNativeFrame frame = rk_native_frame_from_mi(json_array_get(frames, i));
        const RkLibrary *library =
            frame.function ? NULL : rk_library_at(stack->inferior, frame.address);
        if (library && library->unwound.symbols) {
            // A return address may lie past the end of the function that has made the call.
            frame.function =
                rk_unwind_files_name_function(library, frame.address - (frame.level > 0));
        }
        g_array_append_val(stack->frames, frame);
    }
}

static void ask_frames(RkNativeStack *stack, int first, int last, RkMiBatch *batch)
{
    rk_gdb_send(rk_gdb_of(stack->inferior), batch, stack, "-stack-list-frames --thread %d %d %d",
                stack->thread, first, last);
}

static void await_frames(const RkMiBatch *batch)
{
    rk_mi_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        rk_native_stack_from_mi(call->owner, call->result);
    }
}

// Frames beyond the first one without symbols are guesses, so only its library is read.
static bool read_next_library(const RkNativeStack *stack)
{
    RK_FOREACH_VALUE (const RkNativeFrame, frame, stack->frames) {
        RkLibrary *library = rk_library_at(stack->inferior, frame->address);
        bool lacks_symbols = library && !library->has_symbols;
        if (frame->level > 0 && ((lacks_symbols && stack->ends_without_symbols) ||
                                 (stack->last_address && frame->address == stack->last_address))) {
            g_array_set_size(stack->frames, frame->level + 1);
            return false;
        }
        if (lacks_symbols && !(stack->may_skip_symbols && library->unwound.symbols)) {
            if (!stack->may_skip_symbols || !rk_unwind_files_add(stack->inferior, library)) {
                rk_library_read(stack->inferior, library);
            }
            return true;
        }
    }
    return false;
}

void rk_gdb_list_frames(const GPtrArray *stacks)
{
    for (bool has_read = true; has_read;) {
        g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
        RK_FOREACH (RkNativeStack, stack, stacks) {
            ask_frames(stack, 0, RK_MAX_LISTED_FRAMES - 1, batch);
        }
        await_frames(batch);
        has_read = false;
        RK_FOREACH (const RkNativeStack, stack, stacks) {
            has_read |= read_next_library(stack);
        }
    }
}

void rk_gdb_read_stack_symbols(const GPtrArray *inferiors)
{
    g_autoptr(GPtrArray) stacks = rk_native_stacks_new(inferiors);
    rk_gdb_list_frames(stacks);
}

void rk_gdb_read_frame(const GPtrArray *stacks, const int *levels)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    for (size_t i = 0; i < stacks->len; i++) {
        ask_frames(stacks->pdata[i], levels[i], levels[i], batch);
    }
    await_frames(batch);
}

static RkMiCall *ask_register(const RkNativeStack *stack, size_t level, const char *name,
                              RkMiBatch *batch)
{
    return rk_gdb_send(rk_gdb_of(stack->inferior), batch, NULL,
                       "-data-evaluate-expression --language c --thread %d --frame %zu "
                       "\"(unsigned long)$%s\"",
                       stack->thread, level, name);
}

uint64_t rk_gdb_read_stack_pointers(const RkNativeStack *stack, uint64_t *pointers)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    for (size_t level = 0; level < stack->frames->len; level++) {
        ask_register(stack, level, "sp", batch);
    }
    const RkMiCall *thread_pointer = ask_register(stack, 0, rk_arch.thread_pointer_name, batch);
    rk_mi_batch_await(batch);
    for (size_t level = 0; level < stack->frames->len; level++) {
        pointers[level] = rk_mi_number(((RkMiCall *)batch->pdata[level])->result, "value");
    }
    return rk_mi_number(thread_pointer->result, "value");
}

uint64_t rk_gdb_read_stack_pointer(RkInferior *inferior, int level)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call =
        ask_register(&(RkNativeStack){inferior, inferior->thread}, level, "sp", batch);
    rk_mi_batch_await(batch);
    return rk_mi_number(call->result, "value");
}
