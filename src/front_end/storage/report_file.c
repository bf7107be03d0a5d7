#include "front_end/storage/report_file.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/model/report_json.h"
#include "front_end/render/json_writer.h"
#include "front_end/storage/json_stream.h"

#include <fcntl.h>

typedef struct {
    RkReport *report; // With the elements of the lists so far.
    json_t *rest;     // The document without those.
    json_t *problems; // Each list's first. A newer format version, found later, may explain them.
    RkJsonWriter *writer; // Or NULL.
    bool is_in_list;
} Reading;

static void end_list(Reading *reading)
{
    if (reading->is_in_list) {
        rk_json_writer_close(reading->writer);
    }
    reading->is_in_list = false;
}

static void take_member(const char *key, json_t *value, void *data)
{
    Reading *reading = data;
    if (json_object_get(reading->rest, key)) {
        rk_report_forget_list(reading->report, key);
        json_object_del(reading->problems, key);
    }
    json_object_set(reading->rest, key, value);
    end_list(reading);
    if (reading->writer && json_is_array(value)) {
        rk_json_writer_open_list(reading->writer, key);
        reading->is_in_list = true;
    } else if (reading->writer) {
        rk_json_writer_put(reading->writer, key, value);
    }
}

static void take_element(const char *key, size_t index, json_t *value, void *data)
{
    Reading *reading = data;
    g_autoptr(GError) problem = NULL;
    if (!json_object_get(reading->problems, key) &&
        !rk_report_read_element(reading->report, key, value, &problem)) {
        g_prefix_error(&problem, "%s[%zu]: ", key, index);
        json_object_set_new(reading->problems, key, json_string_nocheck(problem->message));
    }
    if (reading->writer) {
        rk_json_writer_put(reading->writer, NULL, value);
    }
}

static bool parse(const char *path, Reading *reading, bool *is_other_text, GError **error)
{
    rk_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return rk_fail_errno(error, "cannot read %s", path);
    }
    g_autoptr(GError) problem = NULL;
    if (rk_json_stream_read(fd, &(RkJsonVisitor){take_member, take_element, reading}, &problem)) {
        return true;
    }
    if (problem->code != RK_ERROR_FORMAT) {
        return rk_fail(error, RK_ERROR_SYSTEM, "cannot read %s: %s", path, problem->message);
    }
    if (is_other_text) {
        *is_other_text = true;
    }
    return rk_fail(error, RK_ERROR_FORMAT,
                   "%s is not a JSON report (%s); `rankle stacks --format json` saves one", path,
                   problem->message);
}

RkReport *rk_report_file_read(const char *path, const char *name, char **copy, bool *is_other_text,
                              GError **error)
{
    g_autoptr(RkReport) report = rk_report_new();
    g_autoptr(json_t) rest = json_object(), problems = json_object();
    g_autoptr(RkJsonWriter) writer = copy ? rk_json_writer_new() : NULL;
    if (writer) {
        rk_json_writer_open_object(writer, NULL);
    }
    Reading reading = {report, rest, problems, writer};
    if (!parse(path, &reading, is_other_text, error)) {
        return NULL;
    }
    const char *problem = json_string_value(json_object_iter_value(json_object_iter(problems)));
    if (!rk_report_read_json(report, rest, error) ||
        (problem && !rk_fail(error, RK_ERROR_FORMAT, "%s", problem))) {
        g_prefix_error(error, "%s is not a report that Rankle can read: ", name);
        return NULL;
    }
    if (copy) {
        *copy = rk_json_writer_finish(g_steal_pointer(&writer));
    }
    return g_steal_pointer(&report);
}
