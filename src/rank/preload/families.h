/* families.h: what each family of calls records on entry. One that has more to record when MPI
 * returns sets RkCallContext.leave. */
#pragma once

#include "rank/preload/recorder.h"

#pragma GCC visibility push(hidden)

/* blocking.c */
void rk_enter_send(RkCallContext *context);
void rk_enter_receive(RkCallContext *context);
void rk_enter_sendrecv(RkCallContext *context);
void rk_enter_poll_probe(RkCallContext *context);

/* requests.c */
void rk_enter_post(RkCallContext *context);
void rk_enter_start(RkCallContext *context);
void rk_enter_wait(RkCallContext *context);
void rk_enter_test(RkCallContext *context);
void rk_enter_ready(RkCallContext *context);
void rk_enter_cancel(RkCallContext *context);
void rk_enter_request_free(RkCallContext *context);
/** Records the request that a call has returned for @op, and returns its slot or RK_NO_SLOT. Needs
 * an open change. */
int rk_requests_add(const RkCallContext *context, const RkLedgerOp *op);

/* collectives.c */
void rk_enter_collective(RkCallContext *context);
void rk_enter_opaque(RkCallContext *context);
void rk_enter_comm_free(RkCallContext *context);
void rk_enter_set_name(RkCallContext *context);

/* windows.c */
void rk_enter_lock(RkCallContext *context);
void rk_enter_flush(RkCallContext *context);
void rk_enter_transfer(RkCallContext *context);
void rk_enter_win_post(RkCallContext *context);
void rk_enter_win_start(RkCallContext *context);
void rk_enter_win_complete(RkCallContext *context);
void rk_enter_win_wait(RkCallContext *context);
/** Tests whether much data may still be under way on @window. Takes the lock. */
bool rk_windows_is_busy(int window);
/** Notes that all transfers on @window are complete. Needs the lock. */
void rk_windows_note_fence(int window);

/* datatypes.c */
void rk_enter_type_ready(RkCallContext *context);
void rk_enter_type_free(RkCallContext *context);

/* lifetime.c */
void rk_enter_init(RkCallContext *context);
void rk_enter_session_init(RkCallContext *context);
void rk_enter_session_finalize(RkCallContext *context);
void rk_enter_finalize(RkCallContext *context);
void rk_enter_abort(RkCallContext *context);

#pragma GCC visibility pop
