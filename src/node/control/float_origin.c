#include "node/control/float_origin.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/libraries.h"
#include "node/control/shown_frames.h"
#include "node/control/user_libraries.h"
#include "node/doctor/linkage.h"
#include "node/runtimes/frame_roles.h"
#include "node/target/arch.h"
#include "node/target/memory.h"

#include <string.h>

// All tables are rk_text_matches() patterns.
static const char math_modules[] =
    "libm.so* libm-2.* libmvec* libimf* libsvml* libamdlibm* libalm* libquadmath* libgcc_s.*";

// A compiler calls these for quadruple precision and complex numbers. Like a math library's, their
// operands are not the user's: most raise the invalid exception by dividing 0 by 0.
static const char arithmetic_helpers[] =
    "__addtf3 __subtf3 __multf3 __divtf3 __trunctf* __mulsc3 __muldc3 __mulxc3 __multc3 __divsc3 "
    "__divdc3 __divxc3 __divtc3";

// These compare, widen or give an integer, so they make no NaN. The instruction by which they raise
// their exceptions may serve other functions too.
static const char flagging_functions[] =
    "__eqtf2 __netf2 __lttf2 __letf2 __gttf2 __getf2 __cmptf2 __unordtf2 __fixtf* __fixunstf* "
    "__extendsftf2 __extenddftf2 __extendxftf2 ilogb* llogb* lrint* llrint* lround* llround*";

// The runtimes that do compute with the program's numbers.
static const char computing_modules[] = "libgfortran* libifcore* libflang* libstdc++.* libc++.*";

// These raise a flag, return a NaN that was asked for, test the arithmetic (LAPACK's ieeeck), or
// read and write numbers.
static const char meant_functions[] =
    "ieeeck ieeeck_ ieeeck_64_ _gfortran_ieee_procedure_* __ieee_exceptions_MOD_* "
    "__ieee_arithmetic_MOD_ieee_value* _gfortran_st_* _gfortran_transfer_*";

// These count only if they are called from outside: acos(2) raises its flag by them too.
static const char raising_functions[] = "feraiseexcept feupdateenv";

static const char loader_modules[] = "ld-linux* ld-2.*";

static const RkMixedFrame *frame_at(const RkMixedStack *stack, size_t index)
{
    return &g_array_index(stack->frames, RkMixedFrame, index);
}

static bool read_code(uint64_t address, void *bytes, size_t size, void *inferior)
{
    return rk_memory_read_once(((const RkInferior *)inferior)->pid, address, bytes, size);
}

// A library's function may jump to another that has no name, and so leave no frame. But the
// caller's code says which one it has imported.
static const char *name_import(RkInferior *inferior, const RkNativeFrame *caller)
{
    uint64_t slot = rk_arch_find_import(caller->address, read_code, inferior), bias;
    const RkBinary *binary =
        slot ? rk_binary_cache_open(inferior->pool->binary_cache,
                                    rk_library_path_at(inferior, caller->address), NULL)
             : NULL;
    return binary && rk_library_find_bias(inferior, rk_library_at(inferior, caller->address),
                                          binary, &bias)
               ? rk_file_name_import(binary->path, slot - bias)
               : NULL;
}

// The vector ABI's names are as in "_ZGVdN4v_log".
static const char *name_scalar_function(const char *function)
{
    const char *end = rk_text_matches(function, "_ZGV*") ? strchr(function + 1, '_') : NULL;
    return end ? rk_text_intern(end + 1) : function;
}

static bool is_reduction(const char *function)
{
    return function && g_regex_match_simple("^p?mpi_.*(reduce|scan|accumulate|fetch_and_op)",
                                            function, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

// Code that was linked in statically is known by its name. C reserves those with two underscores,
// but Cython and gfortran's modules use them too.
static bool is_math(const RkFrame *frame)
{
    return rk_text_matches(frame->module, math_modules) ||
           (!frame->line && rk_text_matches(frame->function, "__*") &&
            !rk_text_matches(frame->function, "__pyx* __Pyx*") &&
            !strstr(frame->function, "_MOD_") && !strstr(frame->function, "::") &&
            !rk_module_is_runtime(frame->module));
}

// Looks at the @n_inner library frames inside the user's. @callee is what the user's has called.
static RkFloatPurpose find_purpose(const RkMixedStack *stack, size_t n_inner, size_t n_in_math,
                                   const char *callee)
{
    const char *innermost = frame_at(stack, 0)->frame.module;
    bool is_runtimes = false, is_reducing = false;
    for (size_t i = 0; i < n_inner; i++) {
        const RkFrame *frame = &frame_at(stack, i)->frame;
        if (rk_text_matches(frame->function, meant_functions) ||
            (i + 1 == n_inner && rk_text_matches(callee, meant_functions))) {
            return frame->module == innermost ? RK_FLOAT_ALWAYS_MEANT : RK_FLOAT_MEANT;
        }
        if (rk_text_matches(frame->function, flagging_functions)) {
            return RK_FLOAT_MEANT;
        }
        is_reducing |= is_reduction(frame->function);
        is_runtimes |= rk_text_matches(frame->module, loader_modules) ||
                       rk_module_is_mpi_interface(frame->module);
    }
    const char *maker = n_in_math < n_inner ? frame_at(stack, n_in_math)->frame.module : NULL;
    bool is_maker_runtime = rk_module_is_runtime(maker) && !rk_module_is_python(maker) &&
                            !rk_text_matches(maker, computing_modules);
    if (is_reducing || (!is_runtimes && !is_maker_runtime)) {
        return RK_FLOAT_NOT_MEANT;
    }
    return is_maker_runtime && n_in_math == 0 ? RK_FLOAT_ALWAYS_MEANT : RK_FLOAT_MEANT;
}

static RkFloatOrigin read_origin(RkInferior *inferior, const RkMixedStack *stack,
                                 const RkMixedFrame *users)
{
    size_t n_in_math = 0, depth = stack->frames->len;
    while (n_in_math < depth && is_math(&frame_at(stack, n_in_math)->frame)) {
        n_in_math++;
    }
    RkFloatOrigin origin = {.level = users->native.level, .is_in_math_library = n_in_math > 0};
    if (n_in_math > 0 && n_in_math < depth) {
        const RkNativeFrame *caller = &frame_at(stack, n_in_math)->native;
        origin.function = name_scalar_function(name_import(inferior, caller));
        const char *outermost = frame_at(stack, n_in_math - 1)->frame.function;
        if (!origin.function && rk_text_matches(outermost, arithmetic_helpers)) {
            origin.function = outermost;
        }
        if (rk_text_matches(origin.function, flagging_functions)) {
            return (RkFloatOrigin){RK_FLOAT_MEANT};
        }
        if (rk_text_matches(origin.function, raising_functions)) {
            return (RkFloatOrigin){RK_FLOAT_ALWAYS_MEANT, caller->address};
        }
    }
    // Without a line, the frame that counts as the user's may be any library's.
    size_t n_inner = users->frame.line ? (size_t)(users - frame_at(stack, 0)) : depth;
    origin.purpose = find_purpose(stack, MAX(n_inner, 1), n_in_math,
                                  origin.level > 0 ? name_import(inferior, &users->native) : NULL);
    return origin;
}

RkFloatOrigin rk_float_origin_find(RkInferior *inferior, int thread, const RkNativeFrame *innermost)
{
    if (rk_native_frame_is_users(inferior, innermost) &&
        !rk_text_matches(innermost->function, meant_functions)) {
        return (RkFloatOrigin){RK_FLOAT_NOT_MEANT};
    }
    g_autoptr(RkNativeStack) native = rk_native_stack_new(inferior, thread);
    g_autoptr(GPtrArray) only = RK_LIST(native);
    inferior->backend->inspect->list_frames(only);
    g_auto(RkMixedStack) stack = rk_mixed_stack_from_native(native);
    const RkMixedFrame *users = rk_mixed_stack_find_users(&stack);
    return users ? read_origin(inferior, &stack, users) : (RkFloatOrigin){RK_FLOAT_NOT_MEANT};
}
