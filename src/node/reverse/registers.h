/* registers.h: the registers that the stub tells gdb of, in the order of their numbers. */
#pragma once

#include "node/reverse/copy.h"

/** A gdb that cannot read XML knows only the first ones, which take this much. */
#define RK_PLAIN_REGISTER_BYTES 560

typedef struct {
    GString *description; /* The XML by which gdb learns them. */
    GArray *places;
} RkRegisterSet;

RkRegisterSet rk_register_set_new(void);
void rk_register_set_clear(RkRegisterSet *set);

/** Returns the bytes of them all in the stopped thread @tid. */
GByteArray *rk_register_set_read(const RkRegisterSet *set, pid_t tid);

/** Sets the register @number of @tid to @value, which must have its size. */
bool rk_register_set_write(const RkRegisterSet *set, pid_t tid, size_t number,
                           const GByteArray *value);

/** Returns the address of @tid's copy of the thread-local data of the module with @link_map, or 0.
 */
uint64_t rk_find_thread_locals(const RkCopy *copy, pid_t tid, uint64_t link_map);
