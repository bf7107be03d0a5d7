#include "faces/dap/wire.h"

#include "common/base/error.h"
#include "common/base/task.h"
#include "common/base/text.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_HEADER_BYTES = 1024,
    MAX_MESSAGE_BYTES = 16 << 20,
};

// Returns false at the end of stdin, and when the task is cancelled.
static bool read_more(RkWire *wire)
{
    GPollFD input = {STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR};
    if (!rk_wait((RkWakeUp){&input, 1, .is_cancellable = true}, RK_NO_DEADLINE) ||
        rk_task_is_cancelled()) {
        return false;
    }
    char bytes[BUFSIZ];
    ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);
    g_string_append_len(wire->unread, bytes, MAX(count, 0));
    return count > 0;
}

// NULL without an error means that no whole message has been read yet.
static json_t *take_message(RkWire *wire, GError **error)
{
    static const char field[] = "Content-Length:";
    const char *text = wire->unread->str, *end = strstr(text, "\r\n\r\n");
    if (!end && wire->unread->len < MAX_HEADER_BYTES) {
        return NULL;
    }
    const char *number = end ? g_strstr_len(text, end - text, field) : NULL;
    uint64_t length = number ? g_ascii_strtoull(number + strlen(field), NULL, 10) : 0;
    if (length == 0 || length > MAX_MESSAGE_BYTES) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT,
                    "a message needs a Content-Length of at most 16 MiB; "
                    "`rankle dap` is for editors, and `rankle debug` for people");
        return NULL;
    }
    size_t start = end - text + strlen("\r\n\r\n");
    if (wire->unread->len < start + length) {
        return NULL;
    }
    json_error_t failure;
    json_t *message = json_loadb(text + start, length, 0, &failure);
    g_string_erase(wire->unread, 0, (gssize)(start + length));
    if (!message) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "the editor's message is not JSON: %s",
                    failure.text);
    }
    return message;
}

json_t *rk_wire_read(RkWire *wire, GError **error)
{
    GError *failure = NULL;
    json_t *message = take_message(wire, &failure);
    while (!message && !failure && read_more(wire)) {
        message = take_message(wire, &failure);
    }
    if (failure) {
        g_propagate_error(error, failure);
    }
    return message;
}

static void send_message(RkWire *wire, json_t *message)
{
    json_object_set_new(message, "seq", json_integer(++wire->last_number));
    g_autofree char *text = json_dumps(message, JSON_COMPACT);
    printf("Content-Length: %zu\r\n\r\n%s", strlen(text), text);
    (void)fflush(stdout);
}

void rk_wire_respond(RkWire *wire, const json_t *request, json_t *body, const GError *error)
{
    g_autofree char *reason = error ? g_utf8_make_valid(error->message, -1) : NULL;
    g_autoptr(json_t) response =
        json_pack("{s:s, s:O?, s:O?, s:b, s:s*, s:O*}", "type", "response", "request_seq",
                  json_object_get(request, "seq"), "command", json_object_get(request, "command"),
                  "success", !error, "message", reason, "body", body);
    send_message(wire, response);
}

void rk_wire_hold_events(RkWire *wire)
{
    wire->held = json_array();
}

void rk_wire_release_events(RkWire *wire)
{
    g_autoptr(json_t) events = g_steal_pointer(&wire->held);
    for (size_t i = 0; i < json_array_size(events); i++) {
        send_message(wire, json_array_get(events, i));
    }
}

void rk_wire_emit(RkWire *wire, const char *event, json_t *body)
{
    g_autoptr(json_t) message =
        json_pack("{s:s, s:s, s:o*}", "type", "event", "event", event, "body", body);
    if (wire->held) {
        json_array_append(wire->held, message);
    } else {
        send_message(wire, message);
    }
}

void rk_wire_print(RkWire *wire, const char *category, const char *text)
{
    g_auto(GStrv) lines = rk_text_printable_lines(text);
    g_autoptr(GString) shown = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        g_string_append_printf(shown, "%s\n", *line);
    }
    rk_wire_emit(wire, "output",
                 json_pack("{s:s, s:s}", "category", category, "output", shown->str));
}
