#include "node/control/printed_values.h"

#include "node/backend/inferior.h"
#include "node/backend/value_ops.h"

#include <stdlib.h>
#include <string.h>

enum {
    BACKTRACE_INDENT = 8,
    MAX_READ_IN_BACKTRACE = 64, // A recursion may have thousands of long values.
};

static bool reply_with_value(RkInferior *inferior, RkPrinted printed, const char *text,
                             RkAnswers *answers)
{
    RkValue value = {g_strdup(""), .text = g_strdup(text)};
    value.content = inferior->backend->value->read_content(
        inferior, printed.expression, printed.is_whole ? RK_CONTENT_WHOLE : RK_CONTENT_NAMED,
        &value.text);
    bool is_cut = value.content != NULL;
    if (is_cut) {
        rk_inferior_reply(inferior, answers, &rk_value_schema, &value);
    }
    rk_schema_clear(&rk_value_schema, &value);
    return is_cut;
}

bool rk_printed_values_preview(RkInferior *inferior, RkPrinted printed, const char *error,
                               RkAnswers *answers)
{
    const RkValueOps *ops = inferior->backend->value;
    if (!printed.source || !ops->is_too_large(error)) {
        return false;
    }
    RkValue value = {g_strdup(""), .text = g_strdup(error)};
    value.content = ops->read_content(inferior, printed.source, RK_CONTENT_NAMED, &value.text);
    bool has_preview = !g_str_equal(value.text, error);
    if (has_preview) {
        rk_inferior_reply(inferior, answers, &rk_value_schema, &value);
    }
    if (has_preview && printed.expression != printed.source) {
        inferior->backend->command->keep_python_value(inferior, NULL, NULL);
    }
    rk_schema_clear(&rk_value_schema, &value);
    return has_preview;
}

// A list of variables, or a backtrace with them, while it is taken apart.
typedef struct {
    RkInferior *inferior;
    RkValueList list;
    size_t first_of_frame; // In that list.
    int level;
    const char *file;
    size_t n_cut;
} Listing;

// These are gdb's own words for a string or an array of which it shows only the start.
static bool is_cut_short(const char *text)
{
    return g_regex_match_simple("([\"'>]|[\\d.')], )\\.\\.\\.|[^{]\\.\\.\\.}|max-value-size", text,
                                G_REGEX_RAW, 0);
}

// Gives @value a content that says only that some is unread, if its text is cut short.
static bool mark_if_cut(RkValue *value)
{
    if (is_cut_short(value->text)) {
        value->content =
            g_memdup2(&(RkContent){.is_partial = true, .is_cut = rk_value_text_is_cut(value->text)},
                      sizeof(RkContent));
    }
    return value->content != NULL;
}

// @name keeps the spaces before it.
static void add_variable(Listing *listing, const char *name, const char *text)
{
    RkFrameVariable variable = {name + strspn(name, " "), 0, listing->level, listing->file};
    for (size_t i = listing->first_of_frame; i < rk_list_length(listing->list.values); i++) {
        variable.n_skipped += g_str_equal(((RkValue *)listing->list.values->pdata[i])->name, name);
    }
    RkValue *value = rk_schema_list_add(&rk_value_schema, &listing->list.values);
    *value = (RkValue){g_strdup(name), .text = g_strdup(text)};
    if (listing->level >= 0 && listing->n_cut >= MAX_READ_IN_BACKTRACE) {
        mark_if_cut(value);
    } else {
        value->content = listing->inferior->backend->value->read_variable_content(
            listing->inferior, variable, &value->text);
    }
    listing->n_cut += value->content != NULL;
}

static void add_line(Listing *listing, const char *text)
{
    RkValue *line = rk_schema_list_add(&rk_value_schema, &listing->list.values);
    *line = (RkValue){g_strdup(""), .text = g_strdup(text)};
    listing->n_cut += mark_if_cut(line);
}

// Each variable in @text begins a line, after @indent spaces. What comes before the first is a line
// without a name.
static void add_variables(Listing *listing, const char *text, int indent)
{
    // Under `set print pretty`, a value goes on in lines that are indented further or close a
    // brace.
    g_autofree char *start = g_strdup_printf("(?:^|\\n)( {%d}[^\\s}#][^\\s=]*) = ", indent);
    g_auto(GStrv) parts = g_regex_split_simple(start, text, G_REGEX_RAW, 0);
    listing->first_of_frame = rk_list_length(listing->list.values);
    if (parts[0] && *parts[0]) {
        add_line(listing, parts[0]);
    }
    for (size_t i = 1; parts[0] && parts[i] && parts[i + 1]; i += 2) {
        add_variable(listing, parts[i], parts[i + 1]);
    }
}

// Frees what @listing owns.
static bool reply_if_cut(Listing *listing, RkAnswers *answers)
{
    if (listing->n_cut > 0) {
        rk_inferior_reply(listing->inferior, answers, &rk_value_list_schema, &listing->list);
    }
    rk_value_list_clear(&listing->list);
    return listing->n_cut > 0;
}

static bool reply_with_variables(RkInferior *inferior, const char *text, RkAnswers *answers)
{
    Listing listing = {inferior, .level = -1};
    add_variables(&listing, text, 0);
    return reply_if_cut(&listing, answers);
}

// These are gdb's own words: a frame begins with "#3  solve (n=4) at heat.c:9". The backtrace may
// end in a remark, such as "(More stack frames follow...)".
static bool reply_with_backtrace(RkInferior *inferior, const char *text, RkAnswers *answers)
{
    g_auto(GStrv) frames =
        g_regex_split_simple("\\n(?=#\\d|\\(More |Backtrace stopped)", text, G_REGEX_RAW, 0);
    Listing listing = {inferior};
    for (char **frame = frames; *frame; frame++) {
        g_autofree char *heading = g_strndup(*frame, strcspn(*frame, "\n"));
        char *line_number = strrchr(heading, ':');
        *(line_number ? line_number : heading) = '\0';
        listing.file = heading;
        listing.level = **frame == '#' ? (int)strtol(*frame + 1, NULL, 10) : 0;
        add_variables(&listing, *frame, BACKTRACE_INDENT);
    }
    return reply_if_cut(&listing, answers);
}

static bool reply_with_text(RkInferior *inferior, const char *text, RkAnswers *answers)
{
    Listing listing = {inferior};
    add_line(&listing, text);
    return reply_if_cut(&listing, answers);
}

bool rk_printed_values_reply(RkInferior *inferior, RkPrinted printed, const char *text,
                             RkAnswers *answers)
{
    switch (printed.form) {
    case RK_PRINTED_VALUE:
        return reply_with_value(inferior, printed, text, answers);
    case RK_PRINTED_VARIABLES:
        return reply_with_variables(inferior, text, answers);
    case RK_PRINTED_BACKTRACE:
        return reply_with_backtrace(inferior, text, answers);
    case RK_PRINTED_UNKNOWN_VALUES:
        return reply_with_text(inferior, text, answers);
    default:
        return false;
    }
}
