#include "node/symbols/call_site.h"

#include "node/symbols/expression.h"

#include <dwarf.h>

enum {
    MAX_NESTING = 64,
    MAX_OPS = 32,
    MAX_LOOKUPS = 16, // Of callers' call sites, for one argument.
};

// Each name of DWARF 5 comes with the GNU extension that it replaced.
static Dwarf_Attribute *find_either(Dwarf_Die *die, unsigned name, unsigned gnu_name,
                                    Dwarf_Attribute *attribute)
{
    return dwarf_attr(die, name, attribute) ? attribute : dwarf_attr(die, gnu_name, attribute);
}

static bool returns_to(Dwarf_Die *site, uint64_t address)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr found;
    return dwarf_formaddr(find_either(site, DW_AT_call_return_pc, DW_AT_low_pc, &attribute),
                          &found) == 0 &&
           found == address;
}

static bool is_tail_call(Dwarf_Die *site, uint64_t address G_GNUC_UNUSED)
{
    return dwarf_hasattr(site, DW_AT_call_tail_call) || dwarf_hasattr(site, DW_AT_GNU_tail_call);
}

// Finds the first call site in @scope, or in what is inlined into it, that passes @test.
static bool search(Dwarf_Die *scope, bool (*test)(Dwarf_Die *, uint64_t), uint64_t address,
                   int depth, Dwarf_Die *site)
{
    Dwarf_Die die;
    for (int more = dwarf_child(scope, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) && test(&die, address)) {
            *site = die;
            return true;
        }
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            depth < MAX_NESTING && search(&die, test, address, depth + 1, site)) {
            return true;
        }
    }
    return false;
}

static const char *symbol_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return symbol ? symbol : dwarf_diename(function);
}

static bool find_origin(const RkCallSite *site, Dwarf_Die *origin)
{
    Dwarf_Die die = site->die;
    Dwarf_Attribute attribute;
    return dwarf_formref_die(
               find_either(&die, DW_AT_call_origin, DW_AT_abstract_origin, &attribute), origin) !=
           NULL;
}

bool rk_call_site_find(RkCallSite *site, RkMemory *memory, const RkMachineFrame *frames,
                       size_t n_frames)
{
    *site = (RkCallSite){.memory = memory, .frames = frames, .n_frames = n_frames};
    uint64_t address;
    Dwarf_Die origin;
    if (n_frames == 0 || !frames->module || frames->exact || frames->guessed ||
        !rk_module_find_function(frames->module, frames->address, &site->function, &address) ||
        !search(&site->function, returns_to, address + 1, 0, &site->die) ||
        !find_origin(site, &origin)) {
        return false;
    }
    site->bias = frames->registers.pc - 1 - address;
    site->callee = symbol_of(&origin);
    return site->callee != NULL;
}

// Returns the only operation of an expression, or NULL.
static const Dwarf_Op *only_op(Dwarf_Attribute *attribute)
{
    Dwarf_Op *ops;
    size_t n_ops;
    return attribute && dwarf_getlocation(attribute, &ops, &n_ops) == 0 && n_ops == 1 ? ops : NULL;
}

static bool is_register(const Dwarf_Op *op)
{
    return op && op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31;
}

static bool find_frame_base(const RkCallSite *site, uint64_t *base)
{
    Dwarf_Die function = site->function;
    Dwarf_Attribute attribute;
    const Dwarf_Op *op = only_op(dwarf_attr(&function, DW_AT_frame_base, &attribute));
    if (!op || site->n_frames < 2) {
        return false;
    }
    RkExpressionContext context = {&site->frames[0].registers, site->memory,
                                   rk_registers_sp(&site->frames[1].registers)};
    return rk_expression_compute(&context, op, 1, base);
}

// Tests whether the call at @outer is the one that gave the function of @site its arguments. A
// function that makes tail calls may since have been entered again, with others.
static bool entered_by(const RkCallSite *site, const RkCallSite *outer)
{
    Dwarf_Die function = site->function, origin, tail_call;
    if (!find_origin(outer, &origin) || search(&function, is_tail_call, 0, 0, &tail_call)) {
        return false;
    }
    return origin.addr == function.addr || (dwarf_hasattr_integrate(&function, DW_AT_external) &&
                                            g_strcmp0(outer->callee, symbol_of(&function)) == 0);
}

static bool find_register(const RkCallSite *site, unsigned number, int *lookups, uint64_t *value);

// Computes what a register held when the function of @site was entered.
static bool find_register_at_entry(const RkCallSite *site, unsigned number, int *lookups,
                                   uint64_t *value)
{
    RkCallSite outer;
    return ++*lookups <= MAX_LOOKUPS &&
           rk_call_site_find(&outer, site->memory, site->frames + 1, site->n_frames - 1) &&
           entered_by(site, &outer) && find_register(&outer, number, lookups, value);
}

static bool find_entry_value(const RkCallSite *site, Dwarf_Attribute *expression,
                             const Dwarf_Op *op, int *lookups, uint64_t *value)
{
    Dwarf_Attribute block;
    const Dwarf_Op *inner =
        dwarf_getlocation_attr(expression, op, &block) == 0 ? only_op(&block) : NULL;
    return inner && is_register(inner) &&
           find_register_at_entry(site, inner->atom - DW_OP_reg0, lookups, value);
}

// Replaces @op by a constant if it needs more than registers and memory.
static bool resolve(const RkCallSite *site, Dwarf_Attribute *expression, const Dwarf_Op *op,
                    int *lookups, Dwarf_Op *resolved)
{
    *resolved = (Dwarf_Op){.atom = DW_OP_constu};
    switch (op->atom) {
    case DW_OP_addr:
        resolved->number = op->number + site->bias;
        return true;
    case DW_OP_fbreg:
        if (!find_frame_base(site, &resolved->number)) {
            return false;
        }
        resolved->number += op->number;
        return true;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        return find_entry_value(site, expression, op, lookups, &resolved->number);
    default:
        *resolved = *op;
        return op->atom != DW_OP_call_frame_cfa;
    }
}

static bool evaluate(const RkCallSite *site, Dwarf_Attribute *expression, int *lookups,
                     uint64_t *value)
{
    Dwarf_Op *ops, resolved[MAX_OPS];
    size_t n_ops;
    if (!expression || dwarf_getlocation(expression, &ops, &n_ops) != 0 || n_ops > MAX_OPS) {
        return false;
    }
    for (size_t i = 0; i < n_ops; i++) {
        if (!resolve(site, expression, &ops[i], lookups, &resolved[i])) {
            return false;
        }
    }
    RkExpressionContext context = {&site->frames->registers, site->memory, 0};
    size_t late_before = rk_memory_late_reads(site->memory);
    return rk_expression_compute(&context, resolved, n_ops, value) &&
           rk_memory_late_reads(site->memory) == late_before;
}

static bool find_register(const RkCallSite *site, unsigned number, int *lookups, uint64_t *value)
{
    Dwarf_Die parent = site->die, die;
    for (int more = dwarf_child(&parent, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        Dwarf_Attribute attribute;
        const Dwarf_Op *location = only_op(dwarf_attr(&die, DW_AT_location, &attribute));
        if (is_register(location) && location->atom == DW_OP_reg0 + number) {
            return evaluate(
                site, find_either(&die, DW_AT_call_value, DW_AT_GNU_call_site_value, &attribute),
                lookups, value);
        }
    }
    return false;
}

bool rk_call_site_argument(const RkCallSite *site, unsigned index, uint64_t *value)
{
    int lookups = 0;
    return index < rk_arch.n_arguments &&
           find_register(site, rk_arch.arguments[index], &lookups, value);
}

bool rk_call_site_entry_value(RkMemory *memory, const RkMachineFrame *frames, size_t n_frames,
                              unsigned number, uint64_t *value)
{
    RkCallSite site = {.memory = memory, .frames = frames, .n_frames = n_frames};
    uint64_t address;
    int lookups = 0;
    return rk_module_find_function(frames->module, frames->address, &site.function, &address) &&
           find_register_at_entry(&site, number, &lookups, value);
}
