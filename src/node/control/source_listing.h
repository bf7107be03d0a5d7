/* source_listing.h: the user's `list`. */
#pragma once

#include "node/backend/inferior.h"

/** Answers an RkListSource request for @line. */
void rk_source_list(RkInferior *inferior, uint32_t line, RkAnswers *answers);
