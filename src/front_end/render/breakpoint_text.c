/* breakpoint_text.c: the words for the answers of breakpoint_messages.h. */
#include "common/protocol/breakpoint_messages.h"
#include "front_end/render/wording.h"

const RkWording rk_breakpoint_wordings[] = {
    {NULL},
};
