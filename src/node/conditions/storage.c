#include "node/conditions/storage.h"

#include "node/conditions/dwarf_machine.h"
#include "node/symbols/scope.h"

#include <dwarf.h>
#include <string.h>

enum {
    MAX_NESTING = 8,
};

static const RkFormula *resolve(const RkDwarfMachine *machine, const Dwarf_Op *op);

static const RkFormula *read_block(RkSite *site, const Dwarf_Block *block)
{
    uint64_t bits = 0;
    if (block->length > sizeof bits) {
        return NULL;
    }
    memcpy(&bits, block->data, block->length);
    return rk_formula_constant(site->formulas, bits);
}

// @ops describe one place, and have no DW_OP_piece.
static RkPiece compile_piece(const RkDwarfMachine *machine, const Dwarf_Op *ops, size_t n_ops)
{
    RkFormulas *all = machine->site->formulas;
    Dwarf_Block block;
    if (n_ops == 1 && ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31) {
        return (RkPiece){.value = rk_dwarf_register(all, ops->atom - DW_OP_reg0)};
    }
    if (n_ops == 1 && ops->atom == DW_OP_regx) {
        return (RkPiece){.value = rk_dwarf_register(all, ops->number)};
    }
    if (n_ops == 1 && dwarf_getlocation_implicit_value(machine->attribute, ops, &block) == 0) {
        return (RkPiece){.value = read_block(machine->site, &block)};
    }
    const RkFormula *top = rk_dwarf_machine_run(machine, ops, n_ops);
    return n_ops > 0 && ops[n_ops - 1].atom == DW_OP_stack_value ? (RkPiece){.value = top}
                                                                 : (RkPiece){.address = top};
}

static RkPiece *add_pieces(RkSite *site, size_t count)
{
    RkPiece *pieces = g_new0(RkPiece, count);
    g_ptr_array_add(site->formulas, pieces);
    return pieces;
}

static RkStorage from_piece(RkSite *site, RkPiece piece)
{
    if (!piece.value) {
        return (RkStorage){piece.address};
    }
    RkPiece *only = add_pieces(site, 1);
    *only = (RkPiece){0, sizeof(uint64_t), .value = piece.value};
    return (RkStorage){.pieces = only, 1};
}

static RkStorage compile_location(RkSite *site, const RkLoadedBinary *owner, Dwarf_Die *die,
                                  unsigned name, const RkFormula *object)
{
    RkLocationRule rule;
    if (site->nesting == MAX_NESTING || !rk_scope_find_location(die, name, site->address, &rule)) {
        return (RkStorage){0};
    }
    site->nesting++;
    RkDwarfMachine machine = {site, owner, &rule.attribute, object, resolve};
    RkStorage storage = {0};
    if (rule.ops[rule.n_ops - 1].atom != DW_OP_piece) {
        storage = from_piece(site, compile_piece(&machine, rule.ops, rule.n_ops));
    } else {
        RkPiece *pieces = add_pieces(site, rule.n_ops);
        storage.pieces = pieces;
        for (size_t first = 0, i = 0, offset = 0;
             i < rule.n_ops && rule.ops[i].atom != DW_OP_bit_piece; i++) {
            if (rule.ops[i].atom == DW_OP_piece) {
                RkPiece piece = compile_piece(&machine, rule.ops + first, i - first);
                pieces[storage.n_pieces++] =
                    (RkPiece){offset, rule.ops[i].number, piece.address, piece.value};
                offset += rule.ops[i].number;
                first = i + 1;
            }
        }
    }
    site->nesting--;
    return storage;
}

RkStorage rk_storage_of_variable(RkSite *site, const RkLoadedBinary *owner, Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    uint64_t number;
    if (dwarf_hasattr(variable, DW_AT_location) ||
        !dwarf_attr_integrate(variable, DW_AT_const_value, &attribute)) {
        return compile_location(site, owner, variable, DW_AT_location, NULL);
    }
    return from_piece(
        site, (RkPiece){.value = dwarf_formblock(&attribute, &block) == 0 ? read_block(site, &block)
                                 : rk_scope_read_constant(variable, DW_AT_const_value, &number)
                                     ? rk_formula_constant(site->formulas, number)
                                     : NULL});
}

RkStorage rk_storage_skip(RkSite *site, const RkStorage *storage, uint64_t offset)
{
    RkStorage rest = *storage;
    if (rest.address) {
        rest.address = rk_formula_offset(site->formulas, rest.address, (int64_t)offset);
    } else {
        rest.offset += offset;
    }
    return rest;
}

const RkFormula *rk_storage_read(RkSite *site, const RkStorage *storage, uint8_t size,
                                 bool is_signed)
{
    RkFormulas *all = site->formulas;
    if (storage->address) {
        return rk_formula(all, (RkFormula){RK_OP_LOAD, size, is_signed, .a = storage->address});
    }
    for (size_t i = 0; i < storage->n_pieces; i++) {
        const RkPiece *piece = &storage->pieces[i];
        uint64_t inside = storage->offset - piece->offset;
        if (inside >= piece->size || inside + size > piece->size) {
            continue;
        }
        if (piece->address) {
            RkStorage there = rk_storage_skip(site, &(RkStorage){piece->address}, inside);
            return rk_storage_read(site, &there, size, is_signed);
        }
        if (piece->value && inside + size <= sizeof(uint64_t)) {
            return rk_formula_extend(all,
                                     rk_formula_binary(all, RK_OP_SHIFT_RIGHT, piece->value,
                                                       rk_formula_constant(all, 8 * inside)),
                                     size, is_signed);
        }
    }
    return NULL;
}

// A variable of another function, such as the host of an OpenMP region, is in another frame.
static bool is_in_reach(RkSite *site, Dwarf_Die *variable)
{
    RkLocationRule rule;
    Dwarf_Die next;
    Dwarf_Off offset = dwarf_dieoffset(variable);
    return (variable->cu == site->function.cu && offset > dwarf_dieoffset(&site->function) &&
            (dwarf_siblingof(&site->function, &next) != 0 || offset < dwarf_dieoffset(&next))) ||
           !rk_scope_find_location(variable, DW_AT_location, site->address, &rule) ||
           rk_location_is_static(&rule);
}

static const RkFormula *read_integer(RkSite *site, Dwarf_Die *variable)
{
    Dwarf_Die type;
    uint64_t size = 0, encoding = 0;
    if (!is_in_reach(site, variable) || !rk_scope_find_type(variable, &type) ||
        !rk_scope_read_constant(&type, DW_AT_byte_size, &size) || (size != 4 && size != 8)) {
        return NULL;
    }
    rk_scope_read_constant(&type, DW_AT_encoding, &encoding);
    RkStorage storage = rk_storage_of_variable(site, &site->code, variable);
    return rk_storage_read(site, &storage, size, encoding == DW_ATE_signed);
}

// Where a number is wanted, an address stands for itself.
static const RkFormula *take_as_number(RkSite *site, const RkStorage *storage)
{
    return storage->address ? storage->address
                            : rk_storage_read(site, storage, sizeof(uint64_t), true);
}

static const RkFormula *resolve(const RkDwarfMachine *machine, const Dwarf_Op *op)
{
    RkSite *site = machine->site;
    Dwarf_Die variable;
    if (op->atom == DW_OP_GNU_variable_value) {
        return dwarf_getlocation_die(machine->attribute, op, &variable) == 0
                   ? read_integer(site, &variable)
                   : NULL;
    }
    RkStorage storage =
        compile_location(site, &site->code, &site->function, DW_AT_frame_base, NULL);
    const RkFormula *base = take_as_number(site, &storage);
    return base ? rk_formula_offset(site->formulas, base, (int64_t)op->number) : NULL;
}

const RkFormula *rk_storage_compute(RkSite *site, Dwarf_Die *die, unsigned name,
                                    const RkFormula *object)
{
    Dwarf_Attribute attribute;
    Dwarf_Die variable;
    uint64_t number;
    if (dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), &variable)) {
        return read_integer(site, &variable);
    }
    if (rk_scope_read_constant(die, name, &number)) {
        return rk_formula_constant(site->formulas, number);
    }
    RkStorage storage = compile_location(site, &site->code, die, name, object);
    return take_as_number(site, &storage);
}

const RkFormula *rk_storage_compute_ops(RkSite *site, const Dwarf_Op *ops, size_t n_ops)
{
    return rk_dwarf_machine_run(&(RkDwarfMachine){site, &site->code, .resolve = resolve}, ops,
                                n_ops);
}
