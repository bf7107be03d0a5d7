/* message_causes.h: the mistakes in sends and receives that lead to a hang. */
#pragma once

#include "front_end/verdict/call_fact.h"

/** A receive that gets no message, and the message that was probably meant for it. */
typedef struct {
    RkCallFact receive, send; /* Of a send that is forgotten, only the envelope is known. */
    int64_t other_messages;   /* How many more envelopes wait for this receiver. */
    bool is_repeated;         /* Another sender and receiver miss each other by the same tags. */
} RkEnvelopeFacts;

/** Ranks wait in sends to each other. */
typedef struct {
    RkCallFact send; /* One of them. */
    bool is_synchronous;
} RkSendFacts;

extern const RkSchema rk_envelope_facts_schema, rk_send_facts_schema;

/** Both are RkCauseFinders. */
RkCause *rk_find_wrong_envelope(const RkCauseSearch *search);
RkCause *rk_find_send_before_receive(const RkCauseSearch *search);
