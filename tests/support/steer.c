#include "support/steer.h"

#include "common/model/json_fields.h"

#include <stdio.h>
#include <string.h>

Job *steer_start(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *arguments = g_strdup_vprintf(format, args);
    va_end(args);
    return job_start("exec \"$RANKLE\" debug --format json 2>stderr %s", arguments);
}

static char *flatten(const json_t *reply)
{
    const json_t *results = json_object_get(reply, "results");
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const char *app = json_string_value(json_object_get(result, "app"));
        const char *threads = json_string_value(json_object_get(result, "threads"));
        g_string_append_printf(
            text, "%s%s%s[%s%s%s] %s", i ? "\n" : "", json_object_get(result, "error") ? "!" : "",
            app ? app : "", json_string_value(json_object_get(result, "ranks")), threads ? ":" : "",
            threads ? threads : "", json_string_value(json_object_get(result, "text")));
    }
    const char *summary = json_string_value(json_object_get(reply, "summary"));
    g_string_append_printf(text, "%s%s", summary ? "\n" : "", summary ? summary : "");
    return g_string_free(text, false);
}

char *steer(Job *session, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *command = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *before = job_output(session);
    dprintf(session->input, "%s\n", command);
    for (gint64 deadline_us = test_deadline_us();; g_usleep(2000)) {
        g_autofree char *output = job_output(session);
        const char *line = output + strlen(before);
        g_autoptr(GString) all = g_string_new(NULL);
        for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
            g_autoptr(json_t) reply = json_loadb(line, end - line, 0, NULL);
            g_autofree char *text = flatten(reply);
            g_string_append_printf(all, "%s%s", all->len && *text ? "\n" : "", text);
            if (!json_object_get(reply, "nested")) {
                g_assert_cmpstr(json_string_value(json_object_get(reply, "command")), ==, command);
                return g_strdup(all->str);
            }
        }
        if (g_get_monotonic_time() > deadline_us) {
            g_error("no reply to '%s' after:\n%s%s", command, output, shell_output("cat stderr"));
        }
    }
}

const char *place(const char *file, const char *mark)
{
    g_autofree char *text =
        shell_output("printf %s:%%d $(sed -n '/at: %s$/=' \"$FIXTURES/%s\")", file, mark, file);
    return g_intern_string(text);
}

void assert_walk_through(const char *heading, const char *launch)
{
    g_autofree char *transcript = shell_output(
        "cp \"$TESTS\"/../examples/* . && "
        "awk '/^## / { on = /%s/ } on' \"$TESTS/../docs/guide/python.md\" >page && "
        "sed -n '/^[cg]++ /p' page | CONDA_PREFIX=$TESTS/../build-tools/torch bash -e && "
        "sed -n 's/^rankle \\[.*\\]> //p' page >typed && "
        "awk '/^```/ { on = 0 } on && !/^rankle \\[/; /^rankle \\[/ { on = 1 }' page",
        heading);
    g_autofree char *escaped = g_regex_escape_string(transcript, -1);
    g_autoptr(GString) regex = g_string_new(escaped);
    g_assert_cmpuint(g_string_replace(regex, "\\.\\.\\.\n", "(.*\n)*", 0), >, 0);
    g_autofree char *output =
        shell_output("\"$RANKLE\" debug --batch -x typed -- %s | grep -v '^<a>'", launch);
    assert_matches(output, regex->str);
}
