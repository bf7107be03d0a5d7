/* run_text.c: the words for the answers of run_messages.h. */
#include "common/protocol/run_messages.h"
#include "front_end/render/wording.h"

const RkWording rk_run_wordings[] = {
    {NULL},
};
