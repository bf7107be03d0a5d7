/* families.h: what each family of calls records on entry. One that has more to record when MPI
 * returns sets RkVisit.leave. */
#pragma once

#include "rank/preload/recorder.h"

#pragma GCC visibility push(hidden)

/* blocking.c */
void rk_enter_sendrecv(RkVisit *visit);
void rk_enter_poll_probe(RkVisit *visit);

/* requests.c */
void rk_enter_post(RkVisit *visit);
void rk_enter_start(RkVisit *visit);
void rk_enter_wait(RkVisit *visit);
void rk_enter_test(RkVisit *visit);
void rk_enter_cancel(RkVisit *visit);
void rk_enter_request_free(RkVisit *visit);
/** Records the request that a call has returned for @op. Needs an open change. */
void rk_requests_add(const RkVisit *visit, const RkLedgerOp *op);

/* collectives.c */
void rk_enter_collective(RkVisit *visit);
void rk_enter_opaque(RkVisit *visit);
void rk_enter_comm_free(RkVisit *visit);
void rk_enter_set_name(RkVisit *visit);

/* lifetime.c */
void rk_enter_init(RkVisit *visit);
void rk_enter_session_init(RkVisit *visit);
void rk_enter_session_finalize(RkVisit *visit);
void rk_enter_finalize(RkVisit *visit);
void rk_enter_abort(RkVisit *visit);
void rk_enter_type_free(RkVisit *visit);

#pragma GCC visibility pop
