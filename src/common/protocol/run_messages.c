#include "common/protocol/run_messages.h"

const RkSchema *const rk_run_answers[] = {NULL};
