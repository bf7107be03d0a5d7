/* value_text.c: the words for the answers of value_messages.h. */
#include "common/protocol/value_messages.h"
#include "front_end/render/wording.h"

const RkWording rk_value_wordings[] = {
    {NULL},
};
