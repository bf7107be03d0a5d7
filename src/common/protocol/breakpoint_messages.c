#include "common/protocol/breakpoint_messages.h"

const RkSchema *const rk_breakpoint_answers[] = {NULL};
