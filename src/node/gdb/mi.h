/* mi.h: the syntax of GDB/MI. Values become JSON: tuples objects, lists arrays, all else strings.
 */
#pragma once

#include "common/model/json_fields.h"

typedef struct {
    uint32_t token; /* Of the command that it answers, or 0. */
    char kind;      /* '^' a result, '*' or '=' an event, '~' or '&' text. */
    char name[32];  /* Such as "done" or "stopped". */
    json_t *values; /* An object; for text, a string. The caller frees it. */
} RkMiRecord;

/** Returns false for a line that is no record. Of a damaged record, it keeps the start. */
bool rk_mi_parse(const char *line, RkMiRecord *record);

/** Returns @text as one argument of a command. */
char *rk_mi_quote(const char *text);

/** Returns @values[@key], or NULL. */
const char *rk_mi_text(const json_t *values, const char *key);

/** Returns the decimal or hexadecimal number in @values[@key], without the "i" of an inferior; or
 * 0. */
uint64_t rk_mi_number(const json_t *values, const char *key);
