/* wire.h: the Debug Adapter Protocol's messages, on stdin and stdout. */
#pragma once

#include "common/model/json_fields.h"

typedef struct {
    GString *unread;
    json_int_t last_number;
    json_t *held; /* If set, events collect here, to follow the response that is being made. */
} RkWire;

/** Reads what stdin has. Returns false at its end. */
bool rk_wire_read(RkWire *wire);

/** Returns the next whole message. NULL without an error means that there is none yet. */
json_t *rk_wire_take(RkWire *wire, GError **error);

/** These take @body, which may be NULL. With an @error, the response is a failure. */
void rk_wire_respond(RkWire *wire, const json_t *request, json_t *body, const GError *error);
void rk_wire_emit(RkWire *wire, const char *event, json_t *body);

/** Shows @text and a line end, with control characters spelled out. */
void rk_wire_print(RkWire *wire, const char *category, const char *text);
