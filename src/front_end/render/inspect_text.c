/* inspect_text.c: the words for the answers of inspect_messages.h. */
#include "common/protocol/inspect_messages.h"
#include "front_end/render/wording.h"

const RkWording rk_inspect_wordings[] = {
    {NULL},
};
