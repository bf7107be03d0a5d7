#include "node/gdb/value_contents.h"

#include "common/base/error.h"
#include "node/doctor/paths.h"
#include "node/gdb/expression.h"
#include "node/gdb/value_query.h"

#include <string.h>

#define SCRIPT "gdb._rankle_contents"
#define UNKNOWN "partial"

__asm__(".pushsection .rodata\n"
        ".globl rk_contents_script\n"
        ".hidden rk_contents_script\n"
        "rk_contents_script: .incbin \"" RK_CONTENTS_SCRIPT "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char rk_contents_script[] __attribute__((visibility("hidden")));

// A pretty-printer takes tens of microseconds for each element. A variable that has not been set
// yet may seem to have elements without end.
enum {
    MAX_NAMED_ITEMS = 200000,
    MAX_LISTED_ITEMS = 20000,
};

// These are gdb's own words.
bool rk_gdb_is_too_large(const char *text)
{
    return text && strstr(text, "max-value-size");
}

// These are gdb's own words for what it leaves out, and for an at::Tensor.
static bool may_hide_contents(const char *text)
{
    return text && (strstr(text, "...") || rk_gdb_is_too_large(text) || strstr(text, "impl_ = {") ||
                    strstr(text, "at::Tensor"));
}

bool rk_gdb_check_repeat_count(RkInferior *inferior, const char *expression, GError **error)
{
    if (!strchr(expression, '@') || rk_expression_may_assign(expression) ||
        inferior->state != RK_STOPPED) {
        return true;
    }
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1);
    RkValueQuery query = {inferior, .texts = texts, .forbids_calls = true};
    rk_query_ask(&query, "with print elements 1 -- output", expression);
    g_autoptr(RkOmission) failure = query.failure;
    return !failure || !rk_gdb_is_too_large(failure->subject) ||
           rk_fail(error, RK_ERROR_USAGE, "%s", failure->subject);
}

static void load_script(RkInferior *inferior)
{
    RkGdbState *state = rk_gdb_state(inferior->instance);
    if (!state->has_contents_script) {
        g_autofree char *script = rk_mi_quote(rk_contents_script);
        rk_inferior_console(inferior, NULL, "python " SCRIPT " = {}; exec(%s, " SCRIPT ")", script);
        state->has_contents_script = true;
    }
}

// Returns Python that lists the gdb.Value that @value gives, in the language of @file. If gdb has
// refused to print it as @text, the listing gets a preview in the @format, which is a letter or "".
static char *format_call(const char *file, const char *value, RkContentUse use, const char *text,
                         const char *format)
{
    g_autofree char *letter = rk_gdb_is_too_large(text) ? rk_mi_quote(format) : g_strdup("None");
    return g_strdup_printf(SCRIPT "['describe'](%s, %d, %d, %s)", value,
                           use == RK_CONTENT_LISTED ? MAX_LISTED_ITEMS : MAX_NAMED_ITEMS,
                           rk_path_is_fortran(file), letter);
}

static RkContent *read_listing(RkInferior *inferior, int thread, const char *call, RkContentUse use,
                               char **text)
{
    load_script(inferior);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1);
    RkValueQuery query = {inferior, .texts = texts, .thread = thread, .forbids_calls = true};
    const char *listing =
        rk_task_is_cancelled()
            ? NULL
            : rk_query_try(&query, "python",
                           rk_query_printf(&query, "gdb.write(%s); gdb.flush()", call));
    return rk_content_read(inferior, listing && *listing ? listing : UNKNOWN, use, text);
}

static RkContent *read_formatted(RkInferior *inferior, int thread, const char *expression,
                                 const char *format, RkContentUse use, char **text)
{
    if (!may_hide_contents(*text)) {
        return NULL;
    }
    if (!expression || rk_expression_may_assign(expression)) {
        return rk_content_read(inferior, UNKNOWN, use, text);
    }
    g_autofree char *quoted = rk_mi_quote(expression),
                    *value = g_strdup_printf(SCRIPT "['evaluate'](%s)", quoted),
                    *call = format_call(inferior->place.file, value, use, *text, format);
    return read_listing(inferior, thread, call, use, text);
}

RkContent *rk_gdb_read_content(RkInferior *inferior, int thread, const char *expression,
                               RkContentUse use, char **text)
{
    return read_formatted(inferior, thread, expression, "", use, text);
}

RkContent *rk_gdb_read_printed_content(RkInferior *inferior, const char *arguments,
                                       RkContentUse use, char **text)
{
    if (!may_hide_contents(*text)) {
        return NULL;
    }
    const char *start = arguments + strspn(arguments, " ");
    g_autofree char *format = g_strndup(start + (*start == '/'), *start == '/');
    start += *start == '/' ? strcspn(start, " ") : 0;
    g_autofree char *expression =
        rk_expression_prepare(&(RkExpressionUse){inferior, .forbids_calls = true}, start, NULL);
    return read_formatted(inferior, 0, expression, format, use, text);
}

RkContent *rk_gdb_read_variable_content(RkInferior *inferior, RkFrameVariable variable, char **text)
{
    if (!may_hide_contents(*text)) {
        return NULL;
    }
    g_autofree char *quoted = rk_mi_quote(variable.name),
                    *value = g_strdup_printf(SCRIPT "['find_variable'](%s, %d, %d)", quoted,
                                             variable.n_skipped, variable.level),
                    *call = format_call(variable.file ? variable.file : inferior->place.file, value,
                                        RK_CONTENT_LISTED, *text, "");
    return read_listing(inferior, 0, call, RK_CONTENT_LISTED, text);
}

RkContent *rk_gdb_read_watched_content(RkInferior *inferior, int thread, const char *expression,
                                       char **text)
{
    if (!may_hide_contents(*text)) {
        return NULL;
    }
    if (!expression || rk_expression_may_assign(expression)) {
        return g_memdup2(&(RkContent){.is_partial = true,
                                      .is_cut = rk_value_text_is_cut(*text),
                                      .is_told_apart = true},
                         sizeof(RkContent));
    }
    const char *bare = g_regex_match_simple("^-l(ocation)? ", expression, G_REGEX_RAW, 0)
                           ? strchr(expression, ' ')
                           : expression;
    g_autofree char *quoted = rk_mi_quote(bare), *printed = rk_mi_quote(*text),
                    *value = g_strdup_printf(SCRIPT "['find_watched'](%s, %s)", quoted, printed),
                    *call = format_call(inferior->place.file, value, RK_CONTENT_TRACED, *text, "");
    return read_listing(inferior, thread, call, RK_CONTENT_TRACED, text);
}

// The child of a pretty-printer has no expression. Only a visualizer is given its value.
static RkContent *read_through_visualizer(RkVarObject *object, RkContentUse use)
{
    RkInferior *inferior = object->inferior;
    load_script(inferior);
    g_autofree char *call = format_call(inferior->place.file, "value", use, NULL, ""),
                    *handle = rk_mi_quote(object->handle),
                    *arguments = g_strdup_printf(
                        "%s \"lambda value: type('Text', (), {'to_string': lambda self: %s})()\"",
                        handle, call);
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *change = rk_inferior_send(inferior, batch, "-var-set-visualizer", arguments),
                   *listed = rk_inferior_send(inferior, batch, "-var-evaluate-expression", handle);
    rk_var_batch_await(batch);
    const char *listing = change->error ? NULL : rk_mi_text(listed->result, "value");
    return rk_content_read(inferior, listing && *listing ? listing : UNKNOWN, use,
                           &object->value.text);
}

void rk_var_object_read_content(RkVarObject *object, RkContentUse use)
{
    RkValue *value = &object->value;
    if (value->kind == RK_VALUE_REST || !may_hide_contents(value->text)) {
        return;
    }
    if (object->is_variable) {
        value->content = rk_gdb_read_variable_content(
            object->inferior, (RkFrameVariable){value->name, .level = -1}, &value->text);
    } else if (object->source || !object->handle) {
        g_autofree char *own = object->source ? rk_var_object_spell(object, object->source) : NULL;
        value->content = rk_gdb_read_content(object->inferior, 0, own, use, &value->text);
    } else {
        value->content = read_through_visualizer(object, use);
    }
}
