#include "common/protocol/inspect_messages.h"

const RkSchema *const rk_inspect_answers[] = {NULL};
