#include "node/runtimes/float_purpose.h"

#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"

#include <string.h>

// All tables are rk_text_matches() patterns.
static const char math_modules[] =
    "libm.so* libm-2.* libmvec* libimf* libsvml* libamdlibm* libalm* libquadmath* libgcc_s.*";

// A compiler calls these for quadruple precision and complex numbers. Like a math library's, their
// operands are not the user's: most raise the invalid exception by dividing 0 by 0.
static const char arithmetic_helpers[] =
    "__addtf3 __subtf3 __multf3 __divtf3 __trunctf* __mulsc3 __muldc3 __mulxc3 __multc3 __divsc3 "
    "__divdc3 __divxc3 __divtc3";

// NumPy's vector code says by these that it has returned a NaN or an infinity.
static const char flag_setters[] = "npy_set_floatstatus_*";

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
           rk_text_matches(frame->function, flag_setters) ||
           (!frame->line && rk_text_matches(frame->function, "__*") &&
            !rk_text_matches(frame->function, "__pyx* __Pyx*") &&
            !strstr(frame->function, "_MOD_") && !strstr(frame->function, "::") &&
            !rk_module_is_runtime(frame->module));
}

// Looks at the @n_inner library frames inside the user's. @callee is what the user's has called.
static RkFloatPurpose find_purpose(const GArray *frames, size_t n_inner, size_t n_in_math,
                                   const char *callee)
{
    const char *innermost = rk_frames_at(frames, 0)->module;
    bool is_runtimes = false, is_reducing = false;
    for (size_t i = 0; i < n_inner; i++) {
        const RkFrame *frame = rk_frames_at(frames, i);
        if (rk_text_matches(frame->function, meant_functions) ||
            (i + 1 == n_inner && rk_text_matches(callee, meant_functions))) {
            return frame->module == innermost ? RK_FLOAT_ALWAYS_MEANT : RK_FLOAT_MEANT;
        }
        if (rk_text_matches(frame->function, flagging_functions)) {
            return RK_FLOAT_MEANT;
        }
        is_reducing |= is_reduction(frame->function);
        is_runtimes |=
            rk_path_is_loader(frame->module) || rk_module_is_mpi_interface(frame->module);
    }
    const char *maker = n_in_math < n_inner ? rk_frames_at(frames, n_in_math)->module : NULL;
    bool is_maker_runtime = rk_module_is_runtime(maker) && !rk_module_is_python(maker) &&
                            !rk_text_matches(maker, computing_modules);
    if (is_reducing || (!is_runtimes && !is_maker_runtime)) {
        return RK_FLOAT_NOT_MEANT;
    }
    return is_maker_runtime && n_in_math == 0 ? RK_FLOAT_ALWAYS_MEANT : RK_FLOAT_MEANT;
}

RkFloatJudgement rk_float_stack_judge(const RkFloatStack *stack)
{
    const GArray *frames = stack->frames;
    size_t n_in_math = 0, depth = frames->len;
    while (n_in_math < depth && is_math(rk_frames_at(frames, n_in_math))) {
        n_in_math++;
    }
    RkFloatJudgement judgement = {.n_in_math = n_in_math};
    if (n_in_math > 0 && n_in_math < depth) {
        judgement.function = name_scalar_function(stack->name_import(n_in_math, stack->data));
        const char *outermost = rk_frames_at(frames, n_in_math - 1)->function;
        if (!judgement.function && rk_text_matches(outermost, arithmetic_helpers)) {
            judgement.function = outermost;
        }
        if (rk_text_matches(judgement.function, flagging_functions)) {
            judgement.purpose = RK_FLOAT_MEANT;
            return judgement;
        }
        if (rk_text_matches(judgement.function, raising_functions)) {
            judgement.purpose = RK_FLOAT_ALWAYS_MEANT;
            judgement.caller = n_in_math;
            return judgement;
        }
    }
    // Without a line, the frame that counts as the user's may be any library's.
    size_t n_inner = rk_frames_at(frames, stack->users)->line ? stack->users : depth;
    judgement.purpose =
        find_purpose(frames, MAX(n_inner, 1), n_in_math,
                     stack->users > 0 ? stack->name_import(stack->users, stack->data) : NULL);
    return judgement;
}

bool rk_float_function_means_it(const char *function)
{
    return rk_text_matches(function, meant_functions);
}
