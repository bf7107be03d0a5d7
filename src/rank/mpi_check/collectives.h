/* collectives.h: checks a collective's buffers, and traces what it sends to and takes from whom. */
#pragma once

#include "rank/mpi_check/call.h"

void rk_collectives_enter(RkMpiCall *call);
