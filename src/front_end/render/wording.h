/* wording.h: how one kind of answer is put into words. */
#pragma once

#include "common/model/schema.h"

/** A table of these ends with a NULL schema. */
typedef struct {
    const RkSchema *schema;
    /** Appends the words for @body, a struct of that schema, to @text. */
    void (*describe)(const void *body, GString *text);
} RkWording;

extern const RkWording rk_run_wordings[], rk_breakpoint_wordings[], rk_inspect_wordings[],
    rk_value_wordings[], rk_command_wordings[], rk_session_wordings[], rk_heap_wordings[];
