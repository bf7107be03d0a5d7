/* value_text.c: the words for the answers of value_messages.h. */
#include "front_end/render/value_text.h"

#include "common/base/scoped.h"
#include "front_end/render/content_text.h"
#include "front_end/render/python_text.h"
#include "front_end/render/wording.h"

#include <inttypes.h>
#include <string.h>

// An omission's subject stands between the two parts.
static const struct {
    const char *before, *after;
} omission_words[] = {
    [RK_OMIT_DEBUGGER_ERROR] = {""},
    [RK_OMIT_OPTIMIZED_OUT] = {"it is optimised out, or is not in memory; build with -O0"},
    [RK_OMIT_NULL_POINTER] = {"it is not in memory: its pointer is null, or it was optimised away"},
    [RK_OMIT_NO_DATA] = {"the tensor has no data"},
    [RK_OMIT_ON_DEVICE] = {"its elements are on ", ", and were not copied from there"},
    [RK_OMIT_TENSOR_LAYOUT] =
        {"its elements do not lie where Rankle can read them; name a dense, contiguous copy"},
    [RK_OMIT_PARTLY_LISTED] = {"some of it is too large, too deep or unreadable; name its parts"},
    [RK_OMIT_EXTRA_DIGITS] = {"it is not in memory, so only the digits of a double are read"},
    [RK_OMIT_LONG_STRING] = {"that string is over 1 MiB long; compare it as s[0]@n"},
    [RK_OMIT_FOREIGN_STRING] = {"only the std::string of libstdc++ can be read"},
    [RK_OMIT_BACKWARD_SECTION] =
        {"gdb cannot address a section that runs backwards; compare its target"},
    [RK_OMIT_BAD_LENGTH] = {"its length makes no sense; it may not have been set yet"},
    [RK_OMIT_TOO_MANY_DIMENSIONS] =
        {"it has more than 8 dimensions; give it as one row, as in p[0]@n"},
    [RK_OMIT_TOO_DEEP] = {"it lies too deep within the value; compare it by itself"},
    [RK_OMIT_DERIVED_PART] = {"it is a ", ", of which gdb shows only the base"},
    [RK_OMIT_TYPE] = {"Rankle cannot compare the type "},
    [RK_OMIT_UNALLOCATED_TYPE] = {"Rankle cannot compare the type ", "; it is not allocated"},
    [RK_OMIT_POINTER_TYPE] = {"Rankle cannot compare the type ",
                              "; for what a pointer leads to, write p[0]@n"},
    [RK_OMIT_MEMBER_TYPE] = {"Rankle cannot read the type "},
    [RK_OMIT_INCOMPLETE_TYPE] =
        {"its type has no debug information; with Clang, add -fstandalone-debug"},
    [RK_OMIT_UNPLACED_BIT_FIELD] = {"gdb does not tell where this bit field is"},
    [RK_OMIT_UNPLACED_MEMBER] = {"gdb does not find it in its record"},
    [RK_OMIT_UNLISTED_MEMBERS] = {"gdb does not list its members"},
    [RK_OMIT_TOO_MANY_MEMBERS] = {"it has too many members; compare it by itself"},
    [RK_OMIT_TOO_MANY_CONTAINERS] = {"it has too many containers; compare parts of it"},
    [RK_OMIT_CONTAINER_IN_UNION] = {"it is a container in a union, and so may not be in use"},
    [RK_OMIT_UNMATCHED_CONTAINERS] =
        {"its containers cannot be matched with those in the other run"},
    [RK_OMIT_CONTAINERS_WITH_LAYOUT] =
        {"the containers in its elements are not read with a layout"},
};

char *rk_omission_describe(const RkOmission *omission)
{
    const char *subject = omission->subject ? omission->subject : "";
    switch (omission->reason) {
    case RK_OMIT_NO_VALUE:
        return g_strdup_printf("%s is %s", omission->expression ? omission->expression : "it",
                               subject);
    case RK_OMIT_UNREADABLE_MEMORY:
        return g_strdup_printf("%u bytes at %#" PRIx64 " cannot be read; is its length right?",
                               omission->count, omission->address);
    case RK_OMIT_CONTAINER_LIMIT:
        return g_strdup_printf(
            "at most %u containers in one value are read, so neither are those after it",
            omission->count);
    default:
        return g_strconcat(omission_words[omission->reason].before, subject,
                           omission_words[omission->reason].after, NULL);
    }
}

char *rk_omission_describe_part(const char *expression, const char *path,
                                const RkOmission *omission)
{
    g_autofree char *reason = rk_omission_describe(omission);
    int length = (int)strlen(reason) - g_str_has_suffix(reason, "."); // gdb's errors are sentences.
    return g_strdup_printf("%s%s is not compared: %.*s", expression, path, length, reason);
}

static void describe_omission(const void *body, GString *text)
{
    g_autofree char *reason = rk_omission_describe(body);
    g_string_append(text, reason);
}

static void describe_value(const void *body, GString *text)
{
    const RkValue *value = body;
    g_string_append(text, value->text);
    rk_content_describe(value->content, text);
}

static void append_variables(const GPtrArray *values, GString *text)
{
    RK_FOREACH (const RkValue, value, values) {
        g_string_append_printf(text, *value->name ? "%s = " : "%s", value->name);
        describe_value(value, text);
        g_string_append_c(text, '\n');
    }
}

static void describe_value_list(const void *body, GString *text)
{
    append_variables(((const RkValueList *)body)->values, text);
}

static void describe_python_problem(const void *body, GString *text)
{
    static const char *const sentences[] = {
        [RK_PYTHON_PROBLEM_TOO_LONG] = "That is too long for its Python's hook.",
        [RK_PYTHON_PROBLEM_NO_ANSWER_YET] = "No answer yet; the rank runs until it has one.",
        [RK_PYTHON_PROBLEM_CANNOT_RUN] = ", but ",
        [RK_PYTHON_PROBLEM_NO_LOCALS] = "No locals.",
        [RK_PYTHON_PROBLEM_NO_ARGUMENTS] = "No arguments.",
    };
    const RkPythonProblem *problem = body;
    if (problem->kind == RK_PYTHON_PROBLEM_CANNOT_RUN) {
        rk_python_need_describe(problem->need, problem->subject, text);
    }
    g_string_append(text, sentences[problem->kind]);
    if (problem->kind == RK_PYTHON_PROBLEM_CANNOT_RUN) {
        g_string_append(text, rk_python_obstacle_describe(problem->obstacle));
        if (problem->debugger_error) {
            g_string_append_printf(text, " (%s)", problem->debugger_error);
        }
        g_string_append_c(text, '.');
    }
}

const RkWording rk_value_wordings[] = {
    {&rk_value_schema, describe_value},
    {&rk_value_list_schema, describe_value_list},
    {&rk_omission_schema, describe_omission},
    {&rk_python_problem_schema, describe_python_problem},
    {NULL},
};
