/* wire.h: the Debug Adapter Protocol's messages, on stdin and stdout. */
#pragma once

#include "common/model/json_fields.h"

typedef struct {
    GString *unread; /* The start of the next message. */
    json_int_t last_number;
    json_t *held; /* Events that are held back, or NULL. */
} RkWire;

/**
 * Waits for the next message. Returns NULL without an error at the end of stdin, and when the task
 * is cancelled.
 */
json_t *rk_wire_read(RkWire *wire, GError **error);

/** @body may be NULL. With an @error, the response is a failure. */
void rk_wire_respond(RkWire *wire, const json_t *request, json_t *body, const GError *error);

/** Sends an event. Takes @body, which may be NULL. */
void rk_wire_emit(RkWire *wire, const char *event, json_t *body);

/** Shows @text and a line end, with control characters spelled out. */
void rk_wire_print(RkWire *wire, const char *category, const char *text);

/** Editors expect a response before the events that its request causes, so those are held back. */
void rk_wire_hold_events(RkWire *wire);
void rk_wire_release_events(RkWire *wire);
