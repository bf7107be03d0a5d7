#include "rank/nan/x87_flags.h"

#include "common/rank_interface/float_fault.h"

// The math library computes some results in the x87 unit, as for fmod(), and repeats the fault in
// SSE. So a kind of exception that has been counted says nothing of `long double`.
static _Atomic unsigned counted;

static _Thread_local unsigned computed, set_by_calls;

static unsigned read_flags(void)
{
    uint16_t status;
    __asm__ volatile("fnstsw %0" : "=m"(status));
    return status & RK_FLOAT_CATCHABLE;
}

void rk_x87_flags_note_result(unsigned flag)
{
    counted |= flag;
}

void rk_x87_flags_begin_call(bool was_armed)
{
    computed |= was_armed ? read_flags() & ~set_by_calls : 0;
}

void rk_x87_flags_excuse(unsigned flags)
{
    set_by_calls |= flags & ~computed;
}

void rk_x87_flags_end_call(void)
{
    rk_x87_flags_excuse(read_flags());
}

bool rk_x87_flags_show_fault(void)
{
    return read_flags() & ~set_by_calls & ~counted;
}
