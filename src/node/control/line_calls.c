#include "node/control/line_calls.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/user_libraries.h"
#include "node/doctor/paths.h"
#include "node/runtimes/incidental_calls.h"
#include "node/symbols/names.h"

#include <string.h>

RkStatement rk_calls_read(const RkInferior *inferior, const RkFrame *place)
{
    const char *source =
        place->line ? rk_source_cache_read(inferior->pool->sources, place->file, inferior->pid)
                    : NULL;
    return rk_statement_read(source, place->file, place->line,
                             place->function && rk_function_is_call_operator(place->function));
}

void rk_calls_list(RkInferior *inferior, RkAnswers *answers)
{
    g_auto(RkStatement) statement = rk_calls_read(inferior, &inferior->place);
    if (!statement.code) {
        rk_inferior_refuse(inferior, answers, &rk_inspect_refusal_schema,
                           &(RkInspectRefusal){RK_INSPECT_NO_SOURCE_FOR_CALLS});
        return;
    }
    RkLineCalls list = {0};
    RK_FOREACH_VALUE (const RkWrittenCall, call, statement.calls) {
        if (!call->may_be_array ||
            !inferior->backend->inspect->is_fortran_array(inferior, call->callee)) {
            RkLineCall *listed = rk_schema_list_add(&rk_line_call_schema, &list.calls);
            *listed = (RkLineCall){g_strdup(call->name), g_strdup(call->text)};
        }
    }
    rk_inferior_reply(inferior, answers, &rk_line_calls_schema, &list);
    rk_schema_clear(&rk_line_calls_schema, &list);
}

static bool is_from_lines(RkInferior *inferior, uint64_t address, const char *file,
                          const RkStatement *statement)
{
    g_autoptr(GArray) frames = rk_frames_new();
    RkDebugInfo *info = rk_library_find_debug_info(inferior, &address);
    if (info) {
        rk_debug_info_describe(info, address, &(RkFrame){0}, frames);
    }
    RK_FOREACH_VALUE (const RkFrame, frame, frames) {
        if (frame->file && g_str_equal(rk_text_basename(frame->file), rk_text_basename(file)) &&
            frame->line >= statement->first_line && frame->line <= statement->last_line) {
            return true;
        }
    }
    return false;
}

bool rk_call_is_ahead(RkInferior *inferior, uint64_t address, const RkFrame *place,
                      const RkStatement *statement)
{
    // The calls in a loop's header may be compiled to come after its body.
    if (statement->calls->len == 0 || g_regex_match_simple("\\b(for|while|do)\\b", statement->code,
                                                           G_REGEX_RAW | G_REGEX_CASELESS, 0)) {
        return false;
    }
    g_autoptr(GArray) ahead = inferior->backend->inspect->list_instructions(inferior, address);
    RK_FOREACH_VALUE (const RkInstruction, instruction, ahead) {
        uint64_t next = instruction->address;
        if (!instruction->next) {
            return false;
        }
        if (!instruction->is_call) {
            continue;
        }
        if (is_from_lines(inferior, next, place->file, statement)) {
            return true;
        }
        // GCC gives the copies into a braced list the line of the function's closing brace.
        g_auto(RkStatement) here = rk_calls_read(inferior, place);
        if (!here.code || !g_regex_match_simple("^\\s*}[\\s;)]*$", here.code, G_REGEX_RAW, 0) ||
            !is_from_lines(inferior, next, place->file, &here)) {
            return false;
        }
    }
    return false;
}

bool rk_calls_is_in_macro_function(RkInferior *inferior, const RkFrame *place, uint64_t address)
{
    g_auto(RkStatement) statement = rk_calls_read(inferior, place);
    RkDebugInfo *info = place->function && rk_function_is_made_by_macro(place->function, &statement)
                            ? rk_library_find_debug_info(inferior, &address)
                            : NULL;
    // The compiler has one function for all the file's initialisers, also for those in macros.
    if (info &&
        rk_text_matches(place->function,
                        "__static_initialization_and_destruction* __cxx_global_var_init*")) {
        return true;
    }
    Dwarf_Die function;
    int line;
    return info && rk_debug_info_find_function(info, address, &function) &&
           dwarf_decl_line(&function, &line) == 0 && line >= (int)statement.first_line &&
           line <= (int)statement.last_line;
}

static bool is_called(const RkWrittenCall *call, const char *name)
{
    return g_str_equal(call->name, name) || g_str_equal(call->callee, name);
}

bool rk_call_is_alone(const RkStatement *statement, const char *name)
{
    return statement->calls->len == 1 && is_called((RkWrittenCall *)statement->calls->data, name);
}

bool rk_call_may_be_meant(RkInferior *inferior, const char *name)
{
    g_auto(RkStatement) statement = rk_calls_read(inferior, &inferior->place);
    RK_FOREACH_VALUE (const RkWrittenCall, call, statement.calls) {
        if (is_called(call, name)) {
            return true;
        }
    }
    return *name != '-' && *name != '0' &&
           (rk_frame_is_python(&inferior->place) ||
            inferior->backend->inspect->has_symbol(inferior, name));
}

RkCallChoice rk_call_choose(RkInferior *inferior, const RkStatement *statement, const char *name)
{
    const RkInspectOps *ops = inferior->backend->inspect;
    RK_FOREACH_VALUE (const RkWrittenCall, call, statement->calls) {
        if (is_called(call, name)) {
            RkCallee callee = ops->evaluate_callee(inferior, inferior->frame, call->callee);
            return (RkCallChoice){call->name,
                                  callee.function,
                                  .is_written = true,
                                  .is_object = callee.has_value && !callee.function,
                                  .address = ops->find_address(inferior, call->callee),
                                  .has_other_calls = statement->calls->len > 1};
        }
    }
    return (RkCallChoice){*name ? rk_text_intern(name) : NULL};
}

bool rk_call_choice_matches(RkCallChoice *choice, const RkNativeFrame *frame)
{
    const char *function = frame->signature ? rk_name_from_signature(frame->signature) : NULL;
    if (!function) {
        return false;
    }
    if (choice->is_object && rk_function_is_call_operator(function)) {
        bool is_unknown = !frame->object || !choice->address;
        choice->is_doubtful = choice->has_other_calls && is_unknown;
        return is_unknown || frame->object == choice->address;
    }
    g_autofree char *lower = g_ascii_strdown(choice->name, -1);
    return rk_name_ends_in(function, rk_path_is_fortran(frame->file) ? lower : choice->name) ||
           (choice->pointee && rk_name_ends_in(function, choice->pointee));
}
