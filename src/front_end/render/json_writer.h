/* json_writer.h: writes a JSON document piece by piece, as Rankle's files have it: indented, and in
 * ASCII, so that a target's control characters stay harmless when the file is printed.
 *
 * Each value goes into the innermost open container: under @key in an object, and with a @key of
 * NULL in a list. */
#pragma once

#include "common/model/json_fields.h"

typedef struct RkJsonWriter RkJsonWriter;

RkJsonWriter *rk_json_writer_new(void);
void rk_json_writer_free(RkJsonWriter *writer);

/** Closes what is open, frees @writer, and returns the document. */
char *rk_json_writer_finish(RkJsonWriter *writer);

/** Gives the text so far to @take, once there is much of it. The document then lacks that. */
void rk_json_writer_drain(RkJsonWriter *writer, void (*take)(const char *text, void *taker),
                          void *taker);

void rk_json_writer_open_object(RkJsonWriter *writer, const char *key);
void rk_json_writer_open_list(RkJsonWriter *writer, const char *key);
void rk_json_writer_close(RkJsonWriter *writer);

void rk_json_writer_put(RkJsonWriter *writer, const char *key, const json_t *value);
void rk_json_writer_put_number(RkJsonWriter *writer, const char *key, int64_t number);

/** @text is valid UTF-8. */
void rk_json_writer_put_text(RkJsonWriter *writer, const char *key, const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkJsonWriter, rk_json_writer_free)
