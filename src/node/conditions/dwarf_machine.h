/* dwarf_machine.h: runs a DWARF expression with formulas in place of numbers. */
#pragma once

#include "node/conditions/site.h"

typedef struct RkDwarfMachine RkDwarfMachine;
struct RkDwarfMachine {
    RkSite *site;
    const RkLoadedBinary *owner; /* Of the expression. */
    Dwarf_Attribute *attribute;  /* That holds it, or NULL. */
    const RkFormula *object;     /* For DW_OP_push_object_address, or NULL. */
    /** Gives the value of DW_OP_fbreg or DW_OP_GNU_variable_value, which refer to other entries. */
    const RkFormula *(*resolve)(const RkDwarfMachine *machine, const Dwarf_Op *op);
};

/** Returns what @ops leave on top of the stack, or NULL. */
const RkFormula *rk_dwarf_machine_run(const RkDwarfMachine *machine, const Dwarf_Op *ops,
                                      size_t n_ops);

/** Returns the low 64 bits of a register, or NULL if a filter cannot read it. */
const RkFormula *rk_dwarf_register(RkFormulas *all, uint64_t number);
