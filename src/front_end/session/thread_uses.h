/* thread_uses.h: what each request does with the threads of a selection. */
#pragma once

#include "common/protocol/thread_choice.h"

/** @body is the request, a struct of @schema. */
RkThreadUse rk_thread_use_of(const RkSchema *schema, const void *body);
