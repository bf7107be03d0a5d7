/* expression.h: evaluates the DWARF expressions of unwind tables and call sites. */
#pragma once

#include "node/target/arch.h"
#include "node/target/memory.h"

#include <elfutils/libdw.h>

typedef struct {
    const RkRegisters *registers;
    RkMemory *memory;
    uint64_t cfa; /* The canonical frame address, where it is known already. */
} RkExpressionContext;

/** Computes the number that @ops leave on top of the stack. */
bool rk_expression_compute(const RkExpressionContext *context, const Dwarf_Op *ops, size_t n_ops,
                           uint64_t *result);

/** Takes @ops as a location, and fetches the 64 bits that are there. */
bool rk_expression_fetch(const RkExpressionContext *context, const Dwarf_Op *ops, size_t n_ops,
                         uint64_t *value);
