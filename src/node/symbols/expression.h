/* expression.h: evaluates the DWARF expressions of unwind tables, call sites and variables. */
#pragma once

#include "node/symbols/operand.h"
#include "node/target/arch.h"
#include "node/target/memory.h"

typedef struct RkExpressionContext RkExpressionContext;

/** What the expressions of variables need, and those of unwind tables do not. */
typedef struct {
    /** Reads memory, in place of the context's. */
    bool (*read)(void *frame, uint64_t address, void *buffer, size_t size);
    /** Reads the low @size bytes of any register, by its DWARF number. */
    bool (*read_register)(void *frame, uint64_t number, void *buffer, size_t size);
    /**
     * Gives the value of an operation that refers to the frame or its module: DW_OP_addr,
     * DW_OP_fbreg, DW_OP_entry_value and the like.
     */
    bool (*resolve)(const RkExpressionContext *context, const Dwarf_Op *op, uint64_t *value);
} RkFrameOps;

struct RkExpressionContext {
    const RkRegisters *registers;
    RkMemory *memory;
    uint64_t cfa; /* The canonical frame address, where it is known already. */

    /* All NULL, or all set. */
    const RkFrameOps *frame_ops;
    void *frame;
    Dwarf_Attribute *attribute; /* That holds the expression. */

    uint64_t object; /* For DW_OP_push_object_address; 0 if there is none. */
};

/** Computes what @ops leave on top of the stack. */
bool rk_expression_evaluate(const RkExpressionContext *context, const Dwarf_Op *ops, size_t n_ops,
                            RkOperand *result);

/** The same for an address or an integer. */
bool rk_expression_compute(const RkExpressionContext *context, const Dwarf_Op *ops, size_t n_ops,
                           uint64_t *result);

/** Takes @ops as a location, and fetches the 64 bits that are there. */
bool rk_expression_fetch(const RkExpressionContext *context, const Dwarf_Op *ops, size_t n_ops,
                         uint64_t *value);
