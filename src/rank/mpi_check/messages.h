/* messages.h: sends, receives and probes. */
#pragma once

#include "rank/mpi_check/call.h"

/** Checks and traces a call with one or two messages, or a probe. */
void rk_messages_enter(RkMpiCall *call);

/** The same for MPI_Mrecv and MPI_Imrecv. */
void rk_messages_enter_matched(RkMpiCall *call);

/** Traces @message on @comm, and adds its operation to the call's work. */
void rk_messages_post(RkMpiCall *call, const RkComm *comm, const RkMessage *message);

/** Traces that @work is done. @status is its address, which only a wildcard needs; or 0. */
void rk_messages_complete(const RkComm *comm, const RkWork *work, RkWord status, unsigned flags);

/** Tells the front end, once, that the rank's messages can no longer be matched. */
void rk_messages_lose_order(void);
