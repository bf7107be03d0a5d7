#include "node/checkers/nan_stack.h"

#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/checkers/numpy_errstate.h"
#include "node/checkers/vector_call.h"
#include "node/doctor/linkage.h"
#include "node/runtimes/float_purpose.h"
#include "node/runtimes/frame_roles.h"
#include "node/symbols/names.h"
#include "node/target/arch.h"

#include <dwarf.h>
#include <string.h>

#define OWN_LIBRARY "librankle-nan.so"

typedef struct {
    RkLog *log;
    GArray *frames;    // With inlined ones, and Python's in their place.
    GPtrArray *logged; // For each, the logged frame that it comes from.
    bool lacks_line;   // The instruction itself has none.
} Stack;

// Clang gives no line to an instruction that it has moved out of a loop or a branch. The start of
// its function is a better place than the caller's line.
static uint64_t find_address_with_line(RkBinary *binary, const RkFrame *frame)
{
    g_autoptr(GArray) found = rk_frames_new();
    rk_debug_info_describe(binary->debug_info, frame->address, frame, found);
    GElf_Off offset = 0;
    if (found->len == 1 && !rk_frames_at(found, 0)->line) {
        dwfl_module_addrinfo(binary->module, frame->address, &offset, &(GElf_Sym){0}, NULL, NULL,
                             NULL);
    }
    return frame->address - offset;
}

static void add_frame(Stack *stack, const RkFrame *logged)
{
    RkFrame frame = *logged;
    RkBinary *binary = frame.module ? rk_log_open_binary(stack->log, frame.module) : NULL;
    const char *symbol = binary ? dwfl_module_addrname(binary->module, frame.address) : NULL;
    if (symbol) {
        frame.function = rk_name_from_symbol(symbol, false, &frame.language);
    }
    if (symbol && binary->debug_info && !rk_path_is_system_or_runtime(frame.module)) {
        frame.address = find_address_with_line(binary, &frame);
        stack->lacks_line |= stack->frames->len == 0 && frame.address != logged->address;
    }
    rk_log_add_frame(stack->log, stack->frames, frame);
    while (stack->logged->len < stack->frames->len) {
        g_ptr_array_add(stack->logged, (gpointer)logged);
    }
}

// All of Python's frames go before the innermost call of its evaluator.
static void add_frames(Stack *stack, const GArray *logged)
{
    size_t n_native = 0;
    while (n_native < logged->len && !rk_frame_is_python(rk_frames_at(logged, n_native))) {
        n_native++;
    }
    for (size_t i = 0; i < n_native; i++) {
        add_frame(stack, rk_frames_at(logged, i));
        const RkFrame *last = rk_frames_at(stack->frames, stack->frames->len - 1);
        if (n_native < logged->len && rk_text_matches(last->function, "_PyEval_EvalFrame*")) {
            break;
        }
    }
    for (size_t i = n_native; i < logged->len; i++) {
        add_frame(stack, rk_frames_at(logged, i));
    }
}

static bool read_code(uint64_t address, void *bytes, size_t size, void *binary)
{
    Dwarf_Addr offset = address, bias;
    Elf_Scn *section = dwfl_module_address_section(((RkBinary *)binary)->module, &offset, &bias);
    // That section may be in a separate debug file, which has no code.
    Elf *elf = dwfl_module_getelf(((RkBinary *)binary)->module, &bias);
    Elf_Data *data = section ? elf_getdata(elf_getscn(elf, elf_ndxscn(section)), NULL) : NULL;
    if (!data || !data->d_buf || size > data->d_size || offset > data->d_size - size) {
        return false;
    }
    memcpy(bytes, (char *)data->d_buf + offset, size);
    return true;
}

static const char *name_import(size_t caller, void *data)
{
    const Stack *stack = data;
    const RkFrame *frame = stack->logged->pdata[caller];
    bool is_call = frame->module && frame != stack->logged->pdata[0];
    RkBinary *binary = is_call ? rk_log_open_binary(stack->log, frame->module) : NULL;
    uint64_t slot = binary ? rk_arch_find_import(frame->address + 1, read_code, binary) : 0;
    return slot ? rk_file_name_import(binary->path, slot) : NULL;
}

// The lanes that a guard drops cannot be told from the others inside the math library.
static bool is_guarded_vector_call(Stack *stack, size_t caller)
{
    const RkFrame *frame = stack->logged->pdata[caller];
    return rk_text_matches(name_import(caller, stack), "_ZGV*") &&
           rk_vector_call_is_guarded(frame->address + 1, read_code,
                                     rk_log_open_binary(stack->log, frame->module));
}

static bool is_users(const RkFrame *frame)
{
    return frame->line && !rk_frame_is_runtime(frame) && !rk_frame_is_python_library(frame) &&
           !rk_path_is_in_python_package(frame->module);
}

// A package tests the arithmetic as it is imported, and says where it expects NaNs later.
static bool is_meant_by_package(const GArray *frames, size_t n_inner)
{
    for (size_t i = 0; i < n_inner; i++) {
        const RkFrame *frame = rk_frames_at(frames, i);
        if (rk_frame_is_python_library(frame) &&
            (g_str_has_prefix(frame->file, "<frozen importlib") ||
             rk_numpy_ignores_errors_at(frame->file, frame->line))) {
            return true;
        }
    }
    return false;
}

// Python raises an exception in place of such a result, and Rankle's library only restores flags.
static bool drops_math_result(const char *caller)
{
    const char *name = caller ? rk_text_basename(caller) : NULL;
    return rk_module_is_python(name) || rk_text_matches(name, "math.* cmath.* " OWN_LIBRARY);
}

// SLEEF, PyTorch's math library, chooses its special results at the end, whatever it has computed
// for them. PyTorch gives it zeros in the lanes beyond a tensor's end.
static bool is_scratch_of_sleef(const RkFrame *innermost, const RkFloatHit *hit)
{
    const RkFloatLane *lane = hit->lanes->pdata[0];
    return lane->outcome == RK_FLOAT_MAKES_NAN && rk_text_matches(innermost->function, "Sleef_*");
}

// PyTorch's activation functions are finite for finite numbers, but let exp() overflow on the way,
// as in 1 / (1 + exp(-x)).
static bool is_scratch_of_activation(const GArray *frames, size_t n_inner, const RkFloatHit *hit)
{
    static const char activations[] =
        "at::native::.*(sigmoid|silu_|mish_|softplus_|[_:]elu_|[Gg]elu)";
    const RkFloatLane *lane = hit->lanes->pdata[0];
    for (size_t i = 0; lane->outcome == RK_FLOAT_OVERFLOWS && i < n_inner; i++) {
        const char *function = rk_frames_at(frames, i)->function;
        if (function && g_regex_match_simple(activations, function, G_REGEX_RAW, 0)) {
            return true;
        }
    }
    return false;
}

// GCC computes nothing ahead of its guard unless it is told that arithmetic cannot trap.
static bool may_speculate(RkLog *log, const RkFrame *frame)
{
    RkBinary *binary = frame->module ? rk_log_open_binary(log, frame->module) : NULL;
    for (size_t i = 0; binary && i < binary->units->len; i++) {
        RkUnit *unit = &g_array_index(binary->units, RkUnit, i);
        if (dwarf_haspc(&unit->die, frame->address) == 1) {
            Dwarf_Attribute attribute;
            const char *producer =
                dwarf_formstring(dwarf_attr(&unit->functions, DW_AT_producer, &attribute));
            return unit->optimisation && !g_str_equal(unit->optimisation, "-O0") && producer &&
                   (!g_str_has_prefix(producer, "GNU ") ||
                    g_regex_match_simple(" -(Ofast|ffast-math|fno-trapping-math|funsafe-math)",
                                         producer, G_REGEX_RAW, 0));
        }
    }
    return false;
}

void rk_nan_stack_describe(RkLog *log, const GArray *logged, RkDefect *defect)
{
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    Stack stack = {log, rk_defect_frames(defect), sources};
    add_frames(&stack, logged);
    size_t depth = stack.frames->len, users = 0;
    if (depth == 0) {
        return;
    }
    while (users < depth && !is_users(rk_frames_at(stack.frames, users))) {
        users++;
    }
    g_autoptr(GArray) named = g_array_append_vals(rk_frames_new(), stack.frames->data, depth);
    RK_FOREACH_VALUE (RkFrame, frame, named) {
        frame->module = frame->module ? rk_text_intern(rk_text_basename(frame->module)) : NULL;
    }
    RkFloatJudgement judgement =
        rk_float_stack_judge(&(RkFloatStack){named, MIN(users, depth - 1), name_import, &stack});
    size_t n_in_math = judgement.n_in_math;
    defect->arithmetic->is_in_math_library = n_in_math > 0;
    defect->arithmetic->function = judgement.function;
    defect->lacks_line = stack.lacks_line;
    defect->may_be_unused &= n_in_math == 0 && may_speculate(log, rk_frames_at(logged, 0));
    if (judgement.purpose != RK_FLOAT_NOT_MEANT || is_meant_by_package(named, users) ||
        is_scratch_of_sleef(rk_frames_at(named, 0), defect->arithmetic) ||
        is_scratch_of_activation(named, users, defect->arithmetic) ||
        (n_in_math > 0 && n_in_math < depth &&
         (drops_math_result(rk_frames_at(named, n_in_math)->module) ||
          is_guarded_vector_call(&stack, n_in_math)))) {
        defect->class = RK_DEFECT_MEANT;
    }
}
