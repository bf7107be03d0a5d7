/* source_listing.h: the user's source files, and their lines for `list`. */
#pragma once

#include "common/protocol/source_messages.h"
#include "node/backend/inferior.h"

/** Answers an RkListSource request for @line. */
void rk_source_list(RkInferior *inferior, uint32_t line, RkAnswers *answers);

/** Answers, once for each program among @inferiors, with each of the user's source files. */
void rk_source_list_files(const GPtrArray *inferiors, RkAnswers *answers);

/** Answers if @inferior sees that file. */
void rk_source_read(const RkInferior *inferior, const RkReadSource *request, RkAnswers *answers);
