#include "node/control/python_link.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/python_hook.h"
#include "node/backend/inspect_ops.h"
#include "node/backend/run_ops.h"

#include <string.h>

enum {
    MAX_REPORT_BYTES = 1 << 28,
};

const RkEnum rk_python_question_kinds =
    RK_ENUM(PythonQuestionKind, "sync", "output", "keep", "printf", "set", "locals", "args",
            "evaluate", "children", "variables", "shape", "watched-shape", "whole");

// After an exec that gdb has yet to report, something else may be at a hook's address.
static bool write_to_hook(const RkInferior *inferior, uint64_t hook, size_t offset,
                          const void *bytes, size_t size)
{
    RkProcStat stat;
    return hook && rk_proc_stat(inferior->pid, &stat) &&
           stat.first_stack == rk_python_state(inferior)->first_stack &&
           rk_memory_write_once(inferior->pid, hook + offset, bytes, size);
}

static void set_debugged_pid(const RkInferior *inferior, int32_t pid)
{
    write_to_hook(inferior, rk_python_exception_hook(inferior),
                  offsetof(RkPythonHook, debugged_pid), &pid, sizeof pid);
}

void rk_python_disconnect(RkInferior *inferior)
{
    rk_python_request(inferior, 0, (RkPythonRequest){"leave"});
    set_debugged_pid(inferior, 0);
}

static void state_clear(void *state)
{
    g_free(((RkPythonState *)state)->draft);
}

RkPythonState *rk_python_state(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(RkPythonState), state_clear, rk_python_disconnect};
    return rk_inferior_part(inferior, &part);
}

void rk_python_connect(RkInferior *inferior, uint64_t address)
{
    rk_python_state(inferior)->hook = address;
    RkProcStat stat = {0};
    rk_proc_stat(inferior->pid, &stat);
    rk_python_state(inferior)->first_stack = stat.first_stack;
    if (rk_python_exception_hook(inferior)) {
        inferior->backend->run->watch_python_hook(inferior);
        set_debugged_pid(inferior, rk_proc_inner_id(inferior->pid));
    }
}

uint64_t rk_python_exception_hook(const RkInferior *inferior)
{
    const RkPythonState *state = rk_python_state(inferior);
    return state->idle_hook && inferior->instance && !inferior->instance->has_cores
               ? state->idle_hook
               : state->hook;
}

bool rk_python_awaits_debugger(const RkInferior *inferior)
{
    uint64_t hook = rk_python_exception_hook(inferior);
    int32_t awaits = false;
    return hook &&
           rk_memory_read_once(inferior->pid, hook + offsetof(RkPythonHook, awaits_debugger),
                               &awaits, sizeof awaits) &&
           awaits;
}

RkPythonObstacle rk_python_obstacle(const RkInferior *inferior)
{
    return rk_python_state(inferior)->hook       ? RK_PYTHON_OBSTACLE_NONE
           : inferior->instance->has_cores       ? RK_PYTHON_OBSTACLE_CORE_FILE
           : rk_python_state(inferior)->obstacle ? rk_python_state(inferior)->obstacle
           : inferior->rank_process->is_launched ? RK_PYTHON_OBSTACLE_NO_HOOK
                                                 : RK_PYTHON_OBSTACLE_ATTACHED;
}

bool rk_python_write(const RkInferior *inferior, size_t offset, const void *bytes, size_t size)
{
    if (rk_python_state(inferior)->draft) {
        memcpy((char *)rk_python_state(inferior)->draft + offset, bytes, size);
        return true;
    }
    return write_to_hook(inferior, rk_python_state(inferior)->hook, offset, bytes, size);
}

bool rk_python_request(RkInferior *inferior, int thread, RkPythonRequest request)
{
    RkPythonState *state = rk_python_state(inferior);
    if (!rk_python_takes_requests(inferior)) {
        return false;
    }
    request.level = state->frame_depth ? -state->frame_depth : request.level;
    state->frame_depth = 0;
    int32_t nobody = 0,
            addressee =
                thread ? rk_proc_inner_id(inferior->backend->inspect->find_tid(inferior, thread))
                       : -1;
    g_autofree char *text = g_strdup_printf(
        "%s" RK_PYTHON_FIELD "%d" RK_PYTHON_FIELD "%s" RK_PYTHON_FIELD "%u" RK_PYTHON_FIELD
        "%u" RK_PYTHON_FIELD "%s",
        request.verb, request.level, request.argument ? request.argument : "", request.first_line,
        request.last_line, request.frameworks ? request.frameworks : "");
    // The request has no addressee while it is written, so that no thread reads half of it.
    return strlen(text) < RK_PYTHON_TEXT_BYTES &&
           rk_python_write(inferior, offsetof(RkPythonHook, addressee), &nobody, sizeof nobody) &&
           rk_python_write(inferior, offsetof(RkPythonHook, request), text, strlen(text) + 1) &&
           rk_python_write(inferior, offsetof(RkPythonHook, addressee), &addressee,
                           sizeof addressee);
}

bool rk_python_has_report(const RkStopEvent *event)
{
    return event->breakpoint && rk_text_matches(event->frame.signature, RK_PYTHON_STOP);
}

json_t *rk_python_read_report(const RkInferior *inferior)
{
    g_autoptr(RkMemory) memory = rk_memory_new(inferior->pid);
    uint64_t place[2] = {0};
    rk_memory_read(memory, rk_python_state(inferior)->hook + offsetof(RkPythonHook, report), place,
                   sizeof place);
    size_t size = MIN(place[1], MAX_REPORT_BYTES);
    g_autofree char *bytes = g_malloc(size + 1);
    g_autofree char *text =
        g_utf8_make_valid(bytes, (gssize)rk_memory_read_constant(memory, place[0], bytes, size));
    g_auto(GStrv) records = g_strsplit(text, RK_PYTHON_RECORD, -1);
    json_t *report = json_array();
    for (char **record = records; *record; record++) {
        g_auto(GStrv) fields = g_strsplit(*record, RK_PYTHON_FIELD, -1);
        json_t *list = json_array();
        for (char **field = fields; *field; field++) {
            json_array_append_new(list, json_string(*field));
        }
        json_array_append_new(report, list);
    }
    return report;
}

const char *rk_python_field(const json_t *record, size_t index)
{
    const char *text = json_string_value(json_array_get(record, index));
    return text ? text : "";
}

RkFrame rk_python_read_frame(const json_t *record, size_t index)
{
    return (RkFrame){rk_text_intern(rk_python_field(record, index)),
                     rk_text_intern(rk_python_field(record, index + 1)),
                     .language = rk_text_intern("python"),
                     .line = g_ascii_strtoull(rk_python_field(record, index + 2), NULL, 10)};
}

const json_t *rk_python_find_record(const json_t *report, const char *kind)
{
    for (size_t i = 0; i < json_array_size(report); i++) {
        if (g_str_equal(rk_python_field(json_array_get(report, i), 0), kind)) {
            return json_array_get(report, i);
        }
    }
    return NULL;
}
