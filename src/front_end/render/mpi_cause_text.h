/* mpi_cause_text.h: the wordings of mistakes in collectives and messages, for cause_text.c. */
#pragma once

#include "front_end/render/cause_text.h"
#include "front_end/verdict/collective_causes.h"
#include "front_end/verdict/message_causes.h"

void rk_word_parting(const RkCause *cause, RkCauseWords *words);
void rk_word_missing_collective(const RkCause *cause, RkCauseWords *words);
void rk_word_wrong_envelope(const RkCause *cause, RkCauseWords *words);
void rk_word_send_before_receive(const RkCause *cause, RkCauseWords *words);
