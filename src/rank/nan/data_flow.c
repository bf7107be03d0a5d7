#include "rank/nan/data_flow.h"

#include "rank/nan/instruction_kind.h"

#include <string.h>

enum {
    LOWER_PAIR = 0x3,
    UPPER_PAIR = 0xc,
    RETURN_OPCODE = 0xc3,
    RETURNED_REGISTERS = 0x3,
};

typedef enum {
    NOT_FINITE,
    NEGATIVE,
    ALL_ONES,
    ALL_ZEROS,
} LaneTest;

// An instruction that is about to run.
typedef struct {
    RkInstructionKind kind;
    RkInstructionFields fields;
    const RkFloatState *state;
} Step;

static uint64_t bit_of(int number)
{
    return number == RK_NO_REGISTER ? 0 : UINT64_C(1) << number;
}

static bool rearranges(RkInstructionKind kind)
{
    return kind == RK_KIND_PERMUTE || kind == RK_KIND_SHUFFLE;
}

static bool holds(const RkDataFlow *flow, int number)
{
    return flow->registers & bit_of(number);
}

// Returns the lanes of the register @number that pass @test.
static uint32_t find_lanes(const RkFloatState *state, int number, bool is_single, LaneTest test)
{
    static const uint64_t tested_bits[][2] = {
        [NOT_FINITE] = {UINT64_C(0x7ff) << 52, 0xffU << 23},
        [NEGATIVE] = {UINT64_C(1) << 63, 1U << 31},
        [ALL_ONES] = {UINT64_MAX, UINT32_MAX},
        [ALL_ZEROS] = {UINT64_MAX, UINT32_MAX},
    };
    if (number >= RK_FIRST_MASK_REGISTER) {
        uint32_t mask = state->masks[number - RK_FIRST_MASK_REGISTER];
        return test == ALL_ZEROS ? ~mask : mask;
    }
    uint64_t bits = tested_bits[test][is_single];
    size_t size = is_single ? sizeof(float) : sizeof(double);
    uint32_t lanes = 0;
    for (size_t i = 0; number != RK_IN_MEMORY && i < sizeof *state->vectors / size; i++) {
        uint64_t element = 0;
        memcpy(&element, state->vectors[number] + i * size, size);
        lanes |= (uint32_t)((element & bits) == (test == ALL_ZEROS ? 0 : bits)) << i;
    }
    return lanes;
}

// Returns all the lanes that a vector of @n_bytes has.
static uint32_t list_lanes(unsigned n_bytes, bool is_single)
{
    return (1U << n_bytes / (is_single ? sizeof(float) : sizeof(double))) - 1;
}

static void keep_lanes(RkDataFlow *flow, uint32_t lanes)
{
    flow->lanes &= lanes | flow->stored;
    flow->may_drop = true;
}

// The instruction takes only the lanes in @kept from the register @source.
static void select_from(RkDataFlow *flow, const Step *step, int source, uint32_t kept)
{
    uint64_t bit = bit_of(source);
    bool is_single = flow->singles & bit;
    uint32_t all =
        list_lanes(step->fields.vector_bytes, is_single && step->kind != RK_KIND_CONVERT);
    if (!(flow->shuffled & bit) && !rearranges(step->kind)) {
        keep_lanes(flow, kept | ~all);
    } else if (flow->disguised & bit) {
        // The faulty lanes could be anywhere, and a false finding is worse than a missed one.
        keep_lanes(flow, (kept & all) == all ? UINT32_MAX : 0);
    } else {
        keep_lanes(flow,
                   kept & find_lanes(step->state, source, is_single, NOT_FINITE) ? UINT32_MAX : 0);
    }
}

static int first_operand(const RkInstructionFields *fields)
{
    return fields->is_legacy ? fields->reg : fields->second;
}

// Returns the register whose lanes say which ones the instruction takes, if it has one.
static int find_mask(const Step *step)
{
    const RkInstructionFields *fields = &step->fields;
    if (fields->is_evex) {
        return fields->mask ? RK_FIRST_MASK_REGISTER + (int)fields->mask : RK_NO_REGISTER;
    }
    if (step->kind == RK_KIND_BLEND) {
        return fields->is_legacy ? 0 : fields->immediate >> 4;
    }
    return step->kind == RK_KIND_MASKED_STORE ? fields->second : RK_NO_REGISTER;
}

// Returns whether lanes are left that the stored vector is too short for.
static bool store(RkDataFlow *flow, const Step *step)
{
    int source = step->fields.reg, mask = find_mask(step);
    bool is_single = flow->singles & bit_of(source);
    if (mask != RK_NO_REGISTER && !holds(flow, mask)) {
        select_from(flow, step, source, find_lanes(step->state, mask, is_single, NEGATIVE));
    } else if (step->kind == RK_KIND_HALF_STORE && flow->may_be_pair) {
        keep_lanes(flow, LOWER_PAIR);
    }
    flow->stored |= flow->shuffled & bit_of(source)
                        ? UINT32_MAX
                        : list_lanes(step->fields.vector_bytes, is_single);
    return flow->lanes & ~flow->stored;
}

// Tests whether the lanes outside the instruction's mask keep what the target has.
static bool merges(const Step *step)
{
    return step->fields.mask && !step->fields.is_zeroing && step->kind != RK_KIND_BLEND &&
           step->kind != RK_KIND_COMPARE;
}

// Returns the registers that the instruction reads, but for its mask and a target that it merges.
static uint64_t list_sources(const Step *step)
{
    const RkInstructionFields *fields = &step->fields;
    bool is_xor = fields->map == 1 && (fields->opcode == 0x57 || fields->opcode == 0xef);
    bool is_ternary = fields->map == 3 && fields->opcode == 0x25;
    if ((is_xor && fields->rm == first_operand(fields)) ||
        (is_ternary && fields->immediate == 0xff)) {
        return 0; // It clears or sets all bits.
    }
    if (step->kind == RK_KIND_TEST) {
        return bit_of(fields->reg) | bit_of(fields->rm);
    }
    bool is_unary = step->kind == RK_KIND_MOVE || step->kind == RK_KIND_PERMUTE ||
                    step->kind == RK_KIND_TO_GENERAL || step->kind == RK_KIND_CONVERT ||
                    step->kind == RK_KIND_TO_INTEGER;
    // An instruction that has no second register names register 0 in its place.
    bool may_be_unary = step->kind == RK_KIND_VECTOR ||
                        (fields->map == 1 && fields->opcode == 0x51) ||
                        (fields->map == 3 && step->kind == RK_KIND_ARITHMETIC);
    is_unary |= may_be_unary && !fields->is_legacy && !fields->second;
    // Fused arithmetic and the permutations of two tables have three operands.
    bool reads_target = is_ternary || (fields->map == 2 && fields->opcode >= 0x76 && !is_unary &&
                                       step->kind != RK_KIND_VECTOR);
    return bit_of(fields->rm) | (is_unary ? 0 : bit_of(first_operand(fields))) |
           (reads_target ? bit_of(fields->reg) : 0);
}

// Disguised lanes cannot be seen in the target afterwards, so the guard says which are dropped.
static void select_by_guard(RkDataFlow *flow, const Step *step, uint64_t sources)
{
    const RkInstructionFields *fields = &step->fields;
    int first = first_operand(fields), mask = find_mask(step),
        source = sources ? __builtin_ctzll(sources) : fields->reg;
    bool is_single = flow->singles & bit_of(source),
         is_in_one = holds(flow, first) != holds(flow, fields->rm);
    if (mask != RK_NO_REGISTER && !holds(flow, mask)) {
        uint32_t chosen = find_lanes(step->state, mask, is_single, NEGATIVE);
        if (step->kind == RK_KIND_BLEND ? is_in_one
                                        : !sources || !merges(step) || !holds(flow, fields->reg)) {
            bool is_chosen = step->kind == RK_KIND_BLEND ? source == fields->rm : sources != 0;
            select_from(flow, step, source, is_chosen ? chosen : ~chosen);
        }
    }
    if (is_in_one && (step->kind == RK_KIND_AND || step->kind == RK_KIND_AND_NOT)) {
        int guard = source == first ? fields->rm : first;
        LaneTest drops = step->kind == RK_KIND_AND_NOT && guard == first ? ALL_ONES : ALL_ZEROS;
        select_from(flow, step, source, ~find_lanes(step->state, guard, is_single, drops));
    }
}

static void set_bit(uint64_t *bits, int number, bool is_set)
{
    *bits = is_set ? *bits | bit_of(number) : *bits & ~bit_of(number);
}

static bool is_selection(RkInstructionKind kind)
{
    return kind == RK_KIND_AND || kind == RK_KIND_AND_NOT || kind == RK_KIND_OR ||
           kind == RK_KIND_BLEND;
}

static bool writes_rm(RkInstructionKind kind)
{
    return kind == RK_KIND_STORE || kind == RK_KIND_HALF_STORE || kind == RK_KIND_MASKED_STORE ||
           kind == RK_KIND_EXTRACT;
}

// Follows an instruction that writes the register reg.
static bool compute(RkDataFlow *flow, const Step *step)
{
    RkInstructionKind kind = step->kind;
    int target = step->fields.reg;
    uint64_t sources = flow->registers & list_sources(step),
             inputs = sources | (flow->registers &
                                 (bit_of(find_mask(step)) | (merges(step) ? bit_of(target) : 0)));
    if (kind == RK_KIND_TEST || kind == RK_KIND_TO_GENERAL) {
        // movq puts a value aside in a general register.
        flow->may_be_unused = inputs && flow->is_scalar && step->fields.opcode == 0x7e;
        return !inputs;
    }
    if (inputs && kind == RK_KIND_VECTOR) {
        return false;
    }
    bool is_disguised = flow->disguised & inputs || kind == RK_KIND_TO_INTEGER ||
                        kind == RK_KIND_COMPARE || kind == RK_KIND_MIN_MAX;
    if (inputs && is_disguised) {
        select_by_guard(flow, step, sources);
    } else if (inputs && (is_selection(kind) || step->fields.mask)) {
        flow->selected = target;
        flow->selected_bytes = step->fields.vector_bytes;
    }
    bool is_single = kind == RK_KIND_CONVERT
                         ? step->fields.prefix == 0x66 || step->fields.prefix == 0xf2
                         : kind == RK_KIND_TO_INTEGER || flow->singles & inputs;
    set_bit(&flow->singles, target, is_single);
    set_bit(&flow->shuffled, target, flow->shuffled & inputs || rearranges(kind));
    set_bit(&flow->disguised, target, is_disguised);
    set_bit(&flow->registers, target, inputs);
    flow->written = target;
    return true;
}

// Sees what the last instruction has left.
static void review_registers(RkDataFlow *flow, const RkFloatState *state)
{
    for (uint64_t left = flow->registers & ~flow->disguised; left; left &= left - 1) {
        int number = __builtin_ctzll(left);
        uint64_t bit = bit_of(number);
        uint32_t lanes = find_lanes(state, number, flow->singles & bit, NOT_FINITE);
        lanes = flow->shuffled & bit && lanes ? UINT32_MAX : lanes;
        if (number == flow->selected) {
            uint32_t all = flow->shuffled & bit
                               ? UINT32_MAX
                               : list_lanes(flow->selected_bytes, flow->singles & bit);
            keep_lanes(flow, lanes | ~all);
        } else if (!lanes && flow->shuffled & bit && !flow->is_scalar) {
            flow->registers &= ~bit;
        } else if (!(lanes & flow->lanes)) {
            flow->disguised |= bit; // As in 1 / inf.
        }
    }
    flow->selected = RK_NO_REGISTER;
}

RkDataFlow rk_data_flow_start(const RkFloatFault *fault, const uint8_t code[RK_FLOAT_CODE_BYTES])
{
    bool is_single = fault->element_bytes == sizeof(float);
    uint64_t target = bit_of(rk_instruction_read_fields(code).reg);
    RkDataFlow flow = {target,
                       is_single || fault->faulty[0].operation == RK_FLOAT_NARROW ? target : 0,
                       .selected = RK_NO_REGISTER, .written = RK_NO_REGISTER};
    for (size_t i = 0; i < fault->n_faulty; i++) {
        flow.lanes |= 1U << fault->faulty[i].index;
    }
    flow.is_scalar = fault->n_lanes == 1;
    flow.may_be_pair = is_single && fault->n_lanes == 4 && flow.lanes & UPPER_PAIR;
    return flow;
}

// Tests whether an instruction of @n_bytes addresses memory as a compiler does that puts a register
// aside: from the stack pointer, or below the frame pointer.
static bool is_spill(const uint8_t *code, unsigned n_bytes)
{
    static const struct {
        uint8_t mod_rm, has_sib, offset_bytes;
    } forms[] = {
        {0x04, true, 0}, {0x44, true, 1}, {0x84, true, 4}, {0x45, false, 1}, {0x85, false, 4}};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        int at = (int)n_bytes - forms[i].offset_bytes - forms[i].has_sib - 1;
        if (at > 0 && (code[at] & 0xc7) == forms[i].mod_rm &&
            (forms[i].has_sib ? code[at + 1] == 0x24 : code[n_bytes - 1] & 0x80)) {
            return true;
        }
    }
    return false;
}

// A scalar may be computed before a loop, whose first round does not speak for the rest. So a
// selection drops only the copy that it has made.
static void outlast_selection(RkDataFlow *flow)
{
    if (flow->has_branched && !flow->lanes) {
        flow->lanes = 1;
        flow->stored = 0;
        flow->registers &= ~bit_of(flow->written);
    }
    flow->written = RK_NO_REGISTER;
}

// No register holds the result any more, or the instruction in @code cannot be followed.
static void lose_track(RkDataFlow *flow, const uint8_t *code)
{
    // A pair that is returned or passed on has the same spare numbers in both upper lanes.
    if (flow->may_be_pair) {
        keep_lanes(flow, (flow->lanes & UPPER_PAIR) == UPPER_PAIR ? LOWER_PAIR : UINT32_MAX);
    }
    if (flow->has_branched) {
        uint64_t live =
            flow->registers & (*code == RETURN_OPCODE ? RETURNED_REGISTERS : UINT64_MAX);
        keep_lanes(flow, live ? UINT32_MAX : 0);
        flow->may_be_unused = live;
    }
}

bool rk_data_flow_advance(RkDataFlow *flow, const uint8_t code[RK_FLOAT_CODE_BYTES],
                          const RkFloatState *state)
{
    review_registers(flow, state);
    outlast_selection(flow);
    Step step = {.state = state};
    step.kind = rk_instruction_classify(code, &step.fields);
    if (!flow->lanes || !flow->registers || step.kind == RK_KIND_UNKNOWN) {
        lose_track(flow, code);
        return false;
    }
    if (step.kind == RK_KIND_INTEGER || step.kind == RK_KIND_JUMP) {
        flow->has_branched |= step.kind == RK_KIND_JUMP && flow->is_scalar;
        return true;
    }
    if (writes_rm(step.kind)) {
        int source = step.fields.reg;
        if (step.fields.rm == RK_IN_MEMORY && holds(flow, source)) {
            bool has_more = store(flow, &step) || (flow->has_branched && !flow->lanes);
            flow->may_be_unused = !has_more && is_spill(code, step.fields.n_bytes);
            return has_more;
        }
        if (step.fields.rm == RK_IN_MEMORY) {
            return !holds(flow, find_mask(&step));
        }
        // Between registers, it is another encoding of a move or a shuffle.
        step.kind = step.kind == RK_KIND_EXTRACT ? RK_KIND_PERMUTE : RK_KIND_MOVE;
        step.fields.reg = step.fields.rm;
        step.fields.rm = source;
    }
    return compute(flow, &step);
}
