/* command_text.h: the words for the answers of command_messages.h. */
#pragma once

#include "common/protocol/command_messages.h"

/** Returns why a command cannot be used on a whole job, with the remedy, as a clause. */
const char *rk_refusal_reason_describe(RkRefusalReason reason);
