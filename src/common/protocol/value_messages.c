#include "common/protocol/value_messages.h"

const RkSchema *const rk_value_answers[] = {NULL};
