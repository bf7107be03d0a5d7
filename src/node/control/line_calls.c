#include "node/control/line_calls.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/doctor/paths.h"
#include "node/gdb/frames.h"
#include "node/gdb/libraries.h"
#include "node/runtimes/step_roles.h"
#include "node/symbols/names.h"

#include <string.h>

enum {
    LOOK_AHEAD_BYTES = 128,
};

RkStatement rk_calls_read(const RkInferior *inferior, const RkFrame *place)
{
    const char *source =
        place->line ? rk_source_cache_read(inferior->pool->sources, place->file, inferior->pid)
                    : NULL;
    return rk_statement_read(source, place->file, place->line,
                             place->function && rk_function_is_call_operator(place->function));
}

// Returns what gdb's @verb prints for @expression in the frame @level, or NULL. It calls no
// function.
static const char *ask(RkInferior *inferior, size_t level, const char *verb, const char *expression)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autofree char *command =
                        g_strconcat("with may-call-functions off -- ", verb, " ", expression, NULL),
                    *quoted = rk_mi_quote(command);
    const RkMiCall *call = rk_gdb_send(inferior->instance->gdb, batch, NULL,
                                       "-interpreter-exec --thread %d --frame %zu console %s",
                                       inferior->thread, level, quoted);
    rk_mi_batch_await(batch);
    return call->error ? NULL : rk_text_intern(call->console->str);
}

static const char *peek(RkInferior *inferior, size_t level, const char *expression)
{
    return ask(inferior, level, "output", expression);
}

static bool is_array(RkInferior *inferior, const char *name)
{
    const char *type = ask(inferior, inferior->frame, "whatis", name);
    return type && g_regex_match_simple("\\([-\\d:,*]+\\)$|= character[^(]*$", type, 0, 0);
}

// gdb prints a function, or a pointer to one, as "TYPE 0x1139 <name(int)>".
static const char *name_function(const char *value)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^[{(][^=]*\\)[})] @?0x[0-9a-f]+ <([^(]+).*>$", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *name =
        value && g_regex_match(regex, value, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return rk_text_intern(name);
}

static void list_calls(RkInferior *inferior, RkAnswers *answers)
{
    g_auto(RkStatement) statement = rk_calls_read(inferior, &inferior->place);
    g_autoptr(GString) text = g_string_new(NULL);
    int width = 0;
    for (size_t i = statement.calls->len; i-- > 0;) {
        const RkWrittenCall *call = &g_array_index(statement.calls, RkWrittenCall, i);
        if (call->may_be_array && is_array(inferior, call->callee)) {
            g_array_remove_index(statement.calls, i);
        } else {
            width = MAX(width, (int)strlen(call->name));
        }
    }
    RK_FOREACH_VALUE (const RkWrittenCall, call, statement.calls) {
        g_string_append_printf(text, "%-*s  %s\n", width, call->name, call->text);
    }
    rk_inferior_answer(inferior, answers, !statement.code, "%s",
                       !statement.code
                           ? "The calls are read from the source, and this frame has none."
                       : text->len ? text->str
                                   : "No call is written on this line.");
}

void rk_calls_list(const GPtrArray *inferiors, RkAnswers *answers)
{
    RK_FOREACH (RkInferior, inferior, inferiors) {
        list_calls(inferior, answers);
    }
}

// Returns 0 if a jump or return comes first.
static uint64_t find_next_call(RkInferior *inferior, uint64_t address)
{
    g_autoptr(json_t) result = rk_inferior_ask(
        inferior,
        "-data-disassemble --thread %d -s %" G_GUINT64_FORMAT " -e %" G_GUINT64_FORMAT " -- 0",
        inferior->thread, address, address + LOOK_AHEAD_BYTES);
    const json_t *instructions = json_object_get(result, "asm_insns");
    for (size_t i = 0; i < json_array_size(instructions); i++) {
        const char *text = rk_mi_text(json_array_get(instructions, i), "inst");
        if (!text || g_regex_match_simple("^(jmpq?|retq?|b|br)\\b", text, 0, 0)) {
            break;
        }
        if (g_regex_match_simple("^(callq?|bl|blr)\\b", text, 0, 0)) {
            return rk_mi_number(json_array_get(instructions, i), "address");
        }
    }
    return 0;
}

bool rk_call_is_ahead(RkInferior *inferior, uint64_t address, const char *file,
                      const RkStatement *statement)
{
    // A loop's head has calls after its body.
    if (statement->calls->len == 0 || g_regex_match_simple("\\b(for|while|do)\\b", statement->code,
                                                           G_REGEX_RAW | G_REGEX_CASELESS, 0)) {
        return false;
    }
    g_autoptr(GArray) frames = rk_frames_new();
    uint64_t next = find_next_call(inferior, address);
    RkDebugInfo *info = next ? rk_library_find_debug_info(inferior, &next) : NULL;
    if (info) {
        rk_debug_info_describe(info, next, &(RkFrame){0}, frames);
    }
    RK_FOREACH_VALUE (const RkFrame, frame, frames) {
        if (frame->file && g_str_equal(rk_text_basename(frame->file), rk_text_basename(file)) &&
            frame->line >= statement->first_line && frame->line <= statement->last_line) {
            return true;
        }
    }
    return false;
}

static uint64_t find_address(const char *value)
{
    const char *digits = value ? strstr(value, "0x") : NULL;
    return digits ? g_ascii_strtoull(digits, NULL, 16) : 0;
}

static bool is_called(const RkWrittenCall *call, const char *name)
{
    return g_str_equal(call->name, name) || g_str_equal(call->callee, name);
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
            ask(inferior, inferior->frame, "info address", name));
}

RkCallChoice rk_call_choose(RkInferior *inferior, const RkStatement *statement, const char *name)
{
    RkCallChoice choice = {*name ? rk_text_intern(name) : NULL};
    RK_FOREACH_VALUE (const RkWrittenCall, call, statement->calls) {
        if (is_called(call, name)) {
            g_autofree char *address = g_strconcat("&", call->callee, NULL);
            const char *value = peek(inferior, inferior->frame, call->callee);
            choice = (RkCallChoice){call->name, name_function(value)};
            choice.is_object = value && !choice.pointee;
            choice.has_rivals = statement->calls->len > 1;
            choice.address = find_address(peek(inferior, inferior->frame, address));
            break;
        }
    }
    return choice;
}

bool rk_call_is_chosen(RkCallChoice *choice, const json_t *frame)
{
    const char *signature = rk_mi_text(frame, "func"),
               *function = signature ? rk_name_from_signature(signature) : NULL;
    if (!function) {
        return false;
    }
    if (choice->is_object && rk_function_is_call_operator(function)) {
        const json_t *self = json_array_get(json_object_get(frame, "args"), 0);
        uint64_t address = rk_text_matches(rk_mi_text(self, "name"), "this __closure")
                               ? find_address(rk_mi_text(self, "value"))
                               : 0;
        choice->is_doubtful = choice->has_rivals && (!address || !choice->address);
        return !address || !choice->address || address == choice->address;
    }
    g_autofree char *lower = g_ascii_strdown(choice->name, -1);
    bool is_fortran = rk_path_is_fortran(rk_mi_text(frame, "file"));
    return rk_name_ends_in(function, is_fortran ? lower : choice->name) ||
           (choice->pointee && rk_name_ends_in(function, choice->pointee));
}

// Returns the place of the work that the statement of the frame @level hands on, or NULL.
static const char *find_work(RkInferior *inferior, const json_t *frames, size_t level)
{
    RkFrame place = rk_frame_from_gdb(inferior, json_array_get(frames, level));
    g_auto(RkStatement) statement = rk_calls_read(inferior, &place);
    if (statement.lambda_line) {
        return rk_text_intern_printf("%s:%u", rk_text_basename(place.file), statement.lambda_line);
    }
    g_auto(GStrv) arguments = g_strsplit_set(statement.code ? statement.code : "", "(),&", -1);
    const char *work = NULL;
    // What comes before the first bracket is no argument.
    for (size_t i = 1; arguments[0] && arguments[i] && !work; i++) {
        if (g_regex_match_simple("^[A-Za-z_][\\w:]*$", g_strstrip(arguments[i]), G_REGEX_RAW, 0)) {
            work = name_function(peek(inferior, level, arguments[i]));
        }
    }
    return work;
}

const char *rk_call_explain_handoff(RkInferior *inferior, const json_t *frames, size_t level,
                                    size_t last_level)
{
    const char *function = rk_frame_from_gdb(inferior, json_array_get(frames, level)).function,
               *work = NULL;
    for (size_t i = last_level; i > level && !work; i--) {
        work = find_work(inferior, frames, i);
    }
    g_autofree char *offer =
        work ? g_strdup_printf("`break %s` and `continue` stop there", work)
             : g_strdup("Set a breakpoint in the function that it is given, and `continue`");
    return rk_text_intern_printf(
        "%s gives the work to another thread, where `step` cannot follow. %s; `next` goes on "
        "here.%s",
        rk_name_shorten(function), offer,
        strstr(function, "mxnet::") ? " With MXNET_ENGINE_TYPE=NaiveEngine it stays in this thread."
                                    : "");
}
