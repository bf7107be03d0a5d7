#include "node/symbols/frame_state.h"

#include "node/symbols/call_site.h"
#include "node/symbols/expression.h"

#include <dwarf.h>
#include <string.h>

enum {
    MAX_NESTING = 8,
};

static bool read_memory(void *frame, uint64_t address, void *buffer, size_t size)
{
    RkFrameState *state = frame;
    RkMemory *memory = state->snapshot->memory;
    const RkMapping *mapping = rk_maps_find(state->snapshot->maps, address);
    if (mapping && mapping->is_constant && size <= mapping->end - address) {
        return rk_memory_read_constant(memory, address, buffer, size) == size;
    }
    size_t late_before = rk_memory_late_reads(memory);
    if (!rk_memory_read(memory, address, buffer, size)) {
        const RkMachineFrame *code = state->frames;
        uint64_t load_bias = code->registers.pc - !code->exact - code->address;
        return state->snapshot->core_path &&
               rk_module_read_constant(code->module, address - load_bias, buffer, size);
    }
    // The bytes still serve to find the further pages that a second snapshot has to copy.
    state->has_missed_memory |= rk_memory_late_reads(memory) > late_before;
    return true;
}

static bool read_register(void *frame, uint64_t number, void *buffer, size_t size)
{
    const RkFrameState *state = frame;
    if (rk_registers_has(&state->registers, number) && size <= sizeof(uint64_t)) {
        memcpy(buffer, &state->registers.value[number], size);
        return true;
    }
    return state->vectors && rk_vector_registers_read(state->vectors, number, buffer, size);
}

static bool resolve(const RkExpressionContext *context, const Dwarf_Op *op, uint64_t *value);

static const RkFrameOps frame_ops = {read_memory, read_register, resolve};

static RkExpressionContext make_context(RkFrameState *state, Dwarf_Attribute *attribute)
{
    return (RkExpressionContext){
        &state->registers, state->snapshot->memory, state->cfa, &frame_ops, state, attribute};
}

// Returns the number of the register that @op is, or -1.
static int64_t find_register(const Dwarf_Op *op)
{
    return op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31 ? op->atom - DW_OP_reg0
           : op->atom == DW_OP_regx                          ? (int64_t)op->number
                                                             : -1;
}

static bool find_frame_base(RkFrameState *state, uint64_t *base)
{
    RkLocationRule rule;
    if (!rk_scope_find_location(&state->function, DW_AT_frame_base, state->address, &rule)) {
        return false;
    }
    RkExpressionContext context = make_context(state, &rule.attribute);
    return rk_expression_compute(&context, rule.ops, rule.n_ops, base);
}

static bool find_entry_value(const RkExpressionContext *context, const Dwarf_Op *op,
                             uint64_t *value)
{
    const RkFrameState *state = context->frame;
    Dwarf_Attribute block;
    Dwarf_Op *inner;
    size_t n_inner;
    return dwarf_getlocation_attr(context->attribute, op, &block) == 0 &&
           dwarf_getlocation(&block, &inner, &n_inner) == 0 && n_inner == 1 &&
           find_register(inner) >= 0 &&
           rk_call_site_entry_value(state->snapshot->memory, state->frames, state->n_frames,
                                    find_register(inner), value);
}

static bool read_integer(RkFrameState *state, Dwarf_Die *variable, uint64_t *value)
{
    Dwarf_Die type;
    RkOperand number;
    RkObject object;
    if (!rk_scope_find_type(variable, &type) || !rk_operand_init(&number, &type) ||
        !rk_frame_state_locate(state, variable, &object) ||
        !rk_frame_state_read(state, &object, &number.bits, number.size)) {
        return false;
    }
    *value = rk_operand_from_bits(number, number.bits).bits;
    return true;
}

static bool resolve_nested(const RkExpressionContext *context, const Dwarf_Op *op, uint64_t *value)
{
    RkFrameState *state = context->frame;
    Dwarf_Attribute attribute;
    Dwarf_Die variable;
    switch (op->atom) {
    case DW_OP_addr:
        // The linker gives address 0 to what it discards.
        *value = op->number + state->bias;
        return op->number != 0;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        if (dwarf_getlocation_attr(context->attribute, op, &attribute) != 0 ||
            dwarf_formaddr(&attribute, value) != 0 || *value == 0) {
            return false;
        }
        *value += state->bias;
        return true;
    case DW_OP_fbreg:
        if (!find_frame_base(state, value)) {
            return false;
        }
        *value += op->number;
        return true;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        return find_entry_value(context, op, value);
    case DW_OP_GNU_variable_value:
        return dwarf_getlocation_die(context->attribute, op, &variable) == 0 &&
               read_integer(state, &variable, value);
    default:
        return false;
    }
}

static bool resolve(const RkExpressionContext *context, const Dwarf_Op *op, uint64_t *value)
{
    RkFrameState *state = context->frame;
    bool ok = ++state->nesting <= MAX_NESTING && resolve_nested(context, op, value);
    state->nesting--;
    return ok;
}

static void set_bytes(RkObject *object, const void *bytes, size_t size)
{
    *object = (RkObject){.size = MIN(size, sizeof object->bytes)};
    memcpy(object->bytes, bytes, object->size);
}

// For a location that is not made of pieces.
static bool locate_whole(RkFrameState *state, Dwarf_Attribute *attribute, const Dwarf_Op *ops,
                         size_t n_ops, RkObject *object)
{
    *object = (RkObject){0};
    if (n_ops == 1 && find_register(ops) >= 0) {
        object->size =
            find_register(ops) < rk_arch.n_registers ? sizeof(uint64_t) : RK_VECTOR_BYTES;
        return read_register(state, find_register(ops), object->bytes, object->size);
    }
    Dwarf_Attribute value;
    Dwarf_Block block;
    if (n_ops == 1 && ops->atom == DW_OP_implicit_value) {
        if (dwarf_getlocation_attr(attribute, ops, &value) != 0 ||
            dwarf_formblock(&value, &block) != 0) {
            return false;
        }
        set_bytes(object, block.data, block.length);
        return true;
    }
    RkExpressionContext context = make_context(state, attribute);
    RkOperand top;
    if (n_ops == 0 || find_register(&ops[n_ops - 1]) >= 0 ||
        !rk_expression_evaluate(&context, ops, n_ops, &top)) {
        return false;
    }
    if (ops[n_ops - 1].atom == DW_OP_stack_value) {
        set_bytes(object, &top.bits, sizeof top.bits);
    } else {
        *object = (RkObject){.is_in_memory = true, .address = top.bits};
    }
    return true;
}

// Joins the pieces up to the first that is lost.
static bool locate(RkFrameState *state, RkLocationRule *rule, RkObject *object)
{
    if (rule->ops[rule->n_ops - 1].atom != DW_OP_piece) {
        return locate_whole(state, &rule->attribute, rule->ops, rule->n_ops, object);
    }
    *object = (RkObject){0};
    for (size_t first = 0, end = 0; end < rule->n_ops; end++) {
        uint64_t size = rule->ops[end].number;
        RkObject piece;
        if (rule->ops[end].atom != DW_OP_piece) {
            continue;
        }
        if (size > sizeof object->bytes - object->size ||
            !locate_whole(state, &rule->attribute, rule->ops + first, end - first, &piece) ||
            !rk_frame_state_read(state, &piece, object->bytes + object->size, size)) {
            break;
        }
        object->size += size;
        first = end + 1;
    }
    return object->size > 0;
}

static bool locate_constant(Dwarf_Die *variable, Dwarf_Attribute *attribute, RkObject *object)
{
    Dwarf_Block block;
    uint64_t number;
    if (dwarf_formblock(attribute, &block) == 0) {
        set_bytes(object, block.data, block.length);
    } else if (rk_scope_read_constant(variable, DW_AT_const_value, &number)) {
        set_bytes(object, &number, sizeof number);
    } else {
        return false;
    }
    return true;
}

bool rk_frame_state_locate_by(RkFrameState *state, Dwarf_Die *die, unsigned name, RkObject *object)
{
    RkLocationRule rule;
    if (!rk_scope_find_location(die, name, state->address, &rule)) {
        return false;
    }
    // A location that is given for the whole function holds only once the prologue has run.
    bool is_register = rule.n_ops == 1 && find_register(rule.ops) >= 0;
    return (!state->is_in_prologue || rule.is_listed || rk_location_is_static(&rule) ||
            is_register) &&
           locate(state, &rule, object);
}

bool rk_frame_state_locate(RkFrameState *state, Dwarf_Die *variable, RkObject *object)
{
    Dwarf_Attribute constant;
    return dwarf_attr_integrate(variable, DW_AT_const_value, &constant)
               ? locate_constant(variable, &constant, object)
               : rk_frame_state_locate_by(state, variable, DW_AT_location, object);
}

bool rk_frame_state_read(RkFrameState *state, const RkObject *object, void *buffer, size_t size)
{
    if (object->is_in_memory) {
        return read_memory(state, object->address, buffer, size);
    }
    memcpy(buffer, object->bytes, MIN(size, object->size));
    return size <= object->size;
}

bool rk_frame_state_compute(RkFrameState *state, Dwarf_Die *die, unsigned name, uint64_t object,
                            int64_t *value)
{
    Dwarf_Attribute attribute;
    Dwarf_Die variable;
    Dwarf_Block block;
    Dwarf_Op *ops;
    size_t n_ops;
    if (!dwarf_attr_integrate(die, name, &attribute)) {
        return false;
    }
    if (dwarf_formref_die(&attribute, &variable)) {
        return read_integer(state, &variable, (uint64_t *)value);
    }
    if (dwarf_formblock(&attribute, &block) != 0) {
        return rk_scope_read_constant(die, name, (uint64_t *)value);
    }
    RkExpressionContext context = make_context(state, &attribute);
    context.object = object;
    return dwarf_getlocation(&attribute, &ops, &n_ops) == 0 &&
           rk_expression_compute(&context, ops, n_ops, (uint64_t *)value);
}

RkObject rk_object_skip(const RkObject *object, uint64_t offset)
{
    RkObject part = {object->is_in_memory, object->address + offset};
    if (!object->is_in_memory && offset < object->size) {
        set_bytes(&part, object->bytes + offset, object->size - offset);
    }
    return part;
}

// Returns the rule for the canonical frame address at the DWARF's @address, if that is a register
// and an offset; else NULL.
static const Dwarf_Op *find_cfa_rule(const RkFrameState *state, uint64_t address)
{
    const RkMachineFrame *frame = state->frames;
    Dwarf_Frame *rules =
        rk_module_unwind_rules(frame->module, address - state->address + frame->address);
    Dwarf_Op *ops;
    size_t n_ops;
    return rules && dwarf_frame_cfa(rules, &ops, &n_ops) == 0 && n_ops == 1 &&
                   ops->atom == DW_OP_bregx
               ? ops
               : NULL;
}

// Clang gives variables as offsets from the stack or frame pointer that the function's body has.
// That register has another value in the epilogue, and the stack pointer also while arguments are
// pushed for a call.
static void settle_frame_base(RkFrameState *state, uint64_t body)
{
    RkLocationRule base;
    if (!rk_scope_find_location(&state->function, DW_AT_frame_base, state->address, &base) ||
        base.n_ops != 1 || find_register(base.ops) < 0 ||
        find_register(base.ops) >= RK_N_REGISTERS) {
        return;
    }
    unsigned number = find_register(base.ops);
    const Dwarf_Op *now = find_cfa_rule(state, state->address), *usual = find_cfa_rule(state, body);
    if (!now || !usual || (now->number == usual->number && now->number2 == usual->number2) ||
        (now->number == number && number != rk_arch.stack_pointer)) {
        return;
    }
    // A function may put off making its frame until after the place that it calls its body.
    bool has_frame = usual->number2 > sizeof(uint64_t);
    if (state->cfa && has_frame && usual->number == number && now->number == number &&
        now->number2 > usual->number2) {
        state->registers.value[number] = state->cfa - usual->number2;
    } else {
        state->registers.known &= ~(UINT32_C(1) << number);
    }
}

bool rk_frame_state_init(RkFrameState *state, const RkSnapshot *snapshot,
                         const RkMachineFrame *frames, size_t n_frames)
{
    *state = (RkFrameState){snapshot, frames, n_frames, .registers = frames->registers};
    if (!frames->module || frames->guessed ||
        !rk_module_find_function(frames->module, frames->address, &state->function,
                                 &state->address)) {
        return false;
    }
    state->bias = frames->registers.pc - !frames->exact - state->address;
    Dwarf_Frame *rules = rk_module_unwind_rules(frames->module, frames->address);
    RkExpressionContext context = {&frames->registers, snapshot->memory};
    Dwarf_Op *ops;
    size_t n_ops;
    if (!rules || dwarf_frame_cfa(rules, &ops, &n_ops) != 0 ||
        !rk_expression_compute(&context, ops, n_ops, &state->cfa)) {
        state->cfa = 0;
    }
    uint64_t entry, body;
    if (rk_module_find_prologue(frames->module, frames->address, &entry, &body)) {
        state->is_in_prologue = entry <= state->address && state->address < body;
        settle_frame_base(state, body);
    }
    return true;
}
