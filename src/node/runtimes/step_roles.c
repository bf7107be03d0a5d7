#include "node/runtimes/step_roles.h"

#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"
#include "node/symbols/names.h"

#include <string.h>

// The first rule that fits counts. They are regular expressions on a name without its template
// arguments; gdb gives many an inlined function no scope.
static const struct {
    RkStepRole role;
    bool is_for_users; // It fits the user's own functions too.
    const char *pattern;
} rules[] = {
    {RK_STEP_JUMP, false, "^(ffi_call|GOMP_parallel)$"},

    {RK_STEP_PASSAGE, true, "Naive\\w*::Push\\w*$|Engine::PushSync$"},
    {RK_STEP_HANDOFF, true,
     "Engine\\w*::Push(Async)?$|(?i)(pool|executor|scheduler)::(submit|enqueue|post|schedule)$"},
    {RK_STEP_HANDOFF, false, "^(std::)?(__\\w+::)?(j?thread::)?(j?thread|async)$|^pthread_create"},

    // Packed functions, in TVM and in the projects that have copied them.
    {RK_STEP_LEAF, true,
     "(Engine|Registry)::(Get|Global)\\w*$|(ArgsSetter|(Arg|Ret|POD)Value\\w*|(TVM|Packed)Args)::|"
     "PackedFunc::~?\\w*PackedFunc$"},
    {RK_STEP_PASSAGE, true,
     "PackedFunc\\w*::(.*::)?(operator\\(\\)|Call\\w*)$|(unpack|typed_packed)_call\\w*(::run)?$"},

    // Cython's wrappers, and the ways to them.
    {RK_STEP_PASSAGE, true, "^__pyx_pw_"},
    {RK_STEP_PASSAGE, false, "^__Pyx_CyFunction_(Call|Vectorcall_[A-Z])|^__pyx_FusedFunction_call"},
    {RK_STEP_LEAF, false, "^_*Py|^__Pyx_|^_dl_|function_call::|_caster\\w*::|_deleter?::|::hash::"},

    {RK_STEP_PASSAGE, false,
     "(^|::)(operator\\(\\)|_FUN|_*(run|apply|visit|for_each)\\w*|__do_visit|"
     "(?!pre|post)\\w*((?i)invoke|call|dispatcher)(_\\w+|[A-Z]\\w*|\\d)?|Push\\w+|nb_\\w*"
     "vectorcall\\w*)$"},
    // What constructs an object of the user's.
    {RK_STEP_PASSAGE, false,
     "(^|::)(make_unique|make_shared|allocate_shared|construct_or_initialize)$"},
};

// What std::make_shared goes through.
static const char constructions[] = "::_Sp_counted_ptr_inplace$|::_Construct$|"
                                    "^std::allocator_traits::construct$";

static char *make_plain(const char *function)
{
    GString *name =
        g_string_new(g_str_has_prefix(function, "__pyx_") ? function : rk_name_shorten(function));
    g_string_replace(name, "<…>", "", 0);
    return g_strchomp(g_string_free(name, false));
}

// Returns the class of the constructor @plain, or NULL. It points into @plain.
static const char *find_class(const char *plain)
{
    const char *last = rk_name_last(plain);
    g_autofree char *twice = g_strdup_printf("%s::%s", last, last);
    return g_str_has_suffix(plain, twice) ? last : NULL;
}

RkStepRole rk_step_role(const RkFrame *frame)
{
    bool is_users = frame->line && !rk_frame_is_runtime(frame);
    if (!frame->function) {
        return is_users ? RK_STEP_GOAL : RK_STEP_LEAF;
    }
    g_autofree char *plain = make_plain(frame->function);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if ((rules[i].is_for_users || !is_users) &&
            g_regex_match_simple(rules[i].pattern, plain, 0, 0)) {
            // Code without lines is stepped through an instruction at a time, which is worth it
            // only for known glue.
            return rules[i].role == RK_STEP_PASSAGE && !frame->line && !frame->glue ? RK_STEP_LEAF
                                                                                    : rules[i].role;
        }
    }
    if (is_users) {
        return RK_STEP_GOAL;
    }
    // An algorithm is given a lambda in order to call it.
    bool has_lambda =
        g_regex_match_simple("[<{(]lambda[(\\s]|::\\$_\\d", frame->function, 0, 0) &&
        !find_class(plain) && *rk_name_last(plain) != '~' &&
        !rk_text_matches(rk_name_last(plain), "_M_* forward move __addressof operator*");
    bool constructs = g_regex_match_simple(constructions, plain, 0, 0) ||
                      (find_class(plain) && strstr(frame->function, "std::allocator<void>"));
    return frame->line && (has_lambda || constructs) ? RK_STEP_PASSAGE : RK_STEP_LEAF;
}

char *rk_step_shortcut(const char *function, const char *argument)
{
    if (!rk_text_matches(function, "pybind11::cpp_function::dispatcher")) {
        return NULL;
    }
    // The record's address follows the head of a Python object. Overloads are chained to it.
    g_autofree char *record =
        g_strdup_printf("(('pybind11::detail::function_record' *)((void **)%s)[2])", argument);
    return g_strdup_printf("%s->next ? 0 : (unsigned long)%s->impl", record, record);
}

unsigned rk_step_jump_argument(const char *function)
{
    return g_str_equal(function, "ffi_call");
}

bool rk_step_is_incidental(const char *function, const RkStatement *statement)
{
    g_autofree char *plain = make_plain(function);
    const char *last = rk_name_last(plain), *class = find_class(plain), *code = statement->code;
    bool has_calls = !code || statement->calls->len > 0;
    if (class && code) {
        g_autofree char *escaped = g_regex_escape_string(class, -1);
        g_autofree char *written = g_strdup_printf(
            "\\b%s\\b(<[^()]*>)?\\s*\\w*\\s*[({>]|\\bnew\\s+[\\w:]*%s\\b", escaped, escaped);
        return has_calls && !g_regex_match_simple(written, code, G_REGEX_RAW, 0);
    }
    if (*last == '~') {
        return !code || !strstr(code, "delete");
    }
    if (g_str_equal(last, "operator*")) {
        return !code || g_regex_match_simple("(^|[^\\w\\s)\\]])\\s*\\*", code, G_REGEX_RAW, 0);
    }
    return class || g_str_equal(last, "operator->") || strstr(plain, "operator ") ||
           (has_calls && g_str_equal(last, "operator="));
}

bool rk_function_is_call_operator(const char *function)
{
    g_autofree char *plain = make_plain(function);
    return g_str_has_suffix(plain, "operator()");
}
