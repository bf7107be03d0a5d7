#include "node/runtimes/last_words.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/cxx_exception.h"

#include <string.h>

static bool has_frame(const RkStack *stack, const char *patterns)
{
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        if (rk_text_matches(frame->function, patterns)) {
            return true;
        }
    }
    return false;
}

// Returns @text as one line.
static const char *intern_line(const char *text)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    g_auto(GStrv) lines = g_strsplit(trimmed, "\n", -1);
    g_autofree char *joined = g_strjoinv("; ", lines);
    return *joined ? rk_text_intern(joined) : NULL;
}

static const char *skip_past(const char *text, const char *mark)
{
    const char *found = strstr(text, mark);
    return found ? found + strlen(mark) : text;
}

// Leaves out libgfortran's heading and the place, which the verdict has.
static const char *read_fortran_message(const RkProcessView *view)
{
    const char *text = view->log.fortran_message; // These are libgfortran's own words.
    if (g_str_has_prefix(text, "STOP ") || g_str_has_prefix(text, "ERROR STOP ")) {
        return intern_line(skip_past(text, "STOP "));
    }
    return intern_line(g_str_has_prefix(text, "In file '")
                           ? skip_past(skip_past(text, "around line "), ": ")
                           : skip_past(text, "Fortran runtime error: "));
}

// glibc keeps its message for debuggers, after the size of the mapping that holds it.
static const char *read_abort_message(const RkProcessView *view)
{
    uint64_t variable = rk_process_view_find_symbol(view, "libc.so* libc-2.*", "__abort_msg");
    if (!variable && view->snapshot->executable) {
        variable = rk_process_view_find_symbol(view, rk_text_basename(view->snapshot->executable),
                                               "__abort_msg");
    }
    uint64_t record = variable ? rk_process_view_word(view, variable) : 0;
    g_autofree char *text = record ? rk_process_view_string(view, record + sizeof(uint32_t)) : NULL;
    // An assertion's begins with the program, the place and the function.
    const char *assertion = text ? strstr(text, ": Assertion `") : NULL;
    char *end = assertion ? g_strrstr(assertion, "' failed.") : NULL;
    if (end) {
        end[strlen("' failed")] = '\0';
    }
    return text ? intern_line(assertion ? assertion + strlen(": ") : text) : NULL;
}

void rk_last_words_read(const RkProcessView *view, const RkThread *thread, const RkStack *stack,
                        uint32_t rank, GPtrArray *clues)
{
    RkClue found = {.facts.rank = rank};
    RkFailureFacts *facts = &found.facts;
    if (has_frame(stack, "std::terminate* __cxxabiv1::__terminate* std::__terminate* __cxa_throw "
                         "__cxa_rethrow __cxxabiv1::__cxa_throw* std::rethrow_exception* "
                         "__cxa_call_terminate __clang_call_terminate __gxx_personality_v0")) {
        g_autoptr(GArray) frames = rk_process_view_unwind(view, thread);
        RkCxxException exception = rk_cxx_exception_read(view, thread, frames);
        facts->exception = exception.type;
        facts->message = exception.what ? intern_line(exception.what) : NULL;
        found.kind = exception.type ? RK_CAUSE_CXX_EXCEPTION : RK_CAUSE_UNKNOWN;
    }
    if (!found.kind && (facts->message = read_fortran_message(view))) {
        found.kind = RK_CAUSE_FORTRAN_ERROR;
    }
    if (!found.kind && has_frame(stack, "abort __GI_abort") &&
        (facts->message = read_abort_message(view))) {
        found.kind = RK_CAUSE_LIBC_ABORT;
    }
    if (found.kind) {
        rk_clue_add(clues, &found);
    }
}
