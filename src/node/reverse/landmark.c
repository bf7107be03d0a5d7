#include "node/reverse/landmark.h"

#include "common/base/scoped.h"
#include "node/patcher/assembler.h"
#include "node/patcher/plan.h"
#include "node/target/maps.h"

#include <string.h>
#include <sys/syscall.h>

enum {
    N_WORDS = 12,
    N_GENERAL = 16,
    N_XMM = 16,
    LAHF_FLAGS = 0xd5,
    OVERFLOW_FLAG = 0x800,
    DIRECTION_FLAG = 0x400,
    GET_RSEQ_CONFIGURATION = 0x420f,
    RUN_BYTES = 16 * RK_PAGE_BYTES,
};

typedef struct {
    uint64_t start, end;
} Range;

// The trampoline's data.
typedef struct {
    uint64_t rax, flags, countdown;
    uint64_t wanted[N_GENERAL + N_XMM + N_WORDS];
} Data;

struct RkLandmark {
    const RkCopy *checkpoint;
    GArray *pages;
    GByteArray *vectors;
    RkMovableCode code;
    // What may differ at one moment: the unused stack, and where the kernel notes the processor.
    Range ignored[2];
    uint64_t words[N_WORDS];
    size_t n_words; // That have ever been added. The oldest make way.

    GBytes *trampoline; // NULL until it is needed.
    Data data;
    uint64_t comparing, moved; // Where the flags have been saved, and where the copies begin.
};

RkLandmark *rk_landmark_new(const RkCopy *checkpoint, GArray *pages)
{
    RkLandmark *landmark = g_new(RkLandmark, 1);
    *landmark = (RkLandmark){checkpoint, pages, rk_read_vectors(checkpoint->pid),
                             rk_code_find_movable(checkpoint)};
    g_autoptr(RkMaps) maps = rk_maps_read(checkpoint->pid);
    const RkMapping *stack = rk_maps_find(maps, checkpoint->registers.rsp);
    if (stack && g_strcmp0(stack->path, "[stack]") == 0) {
        landmark->ignored[0] = (Range){stack->start, checkpoint->registers.rsp - RK_RED_ZONE_BYTES};
    }
    struct {
        uint64_t address;
        uint32_t size, signature, flags, padding;
    } rseq = {0};
    syscall(SYS_ptrace, GET_RSEQ_CONFIGURATION, checkpoint->pid, sizeof rseq, &rseq);
    landmark->ignored[1] = (Range){rseq.address, rseq.address + rseq.size};
    return landmark;
}

void rk_landmark_free(RkLandmark *landmark)
{
    g_byte_array_unref(landmark->vectors);
    g_bytes_unref(landmark->trampoline);
    g_free(landmark);
}

const RkMovableCode *rk_landmark_code(const RkLandmark *landmark)
{
    return &landmark->code;
}

uint64_t *rk_landmark_countdown(RkLandmark *landmark)
{
    return &landmark->data.countdown;
}

// In the processor's order.
static uint64_t general_register(const RkUserRegisters *r, size_t number)
{
    return (uint64_t[]){r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi,
                        r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15}[number];
}

static bool has_same_registers(const RkLandmark *landmark, const RkCopy *fork)
{
    const RkUserRegisters *wanted = &landmark->checkpoint->registers;
    for (size_t i = 0; i < N_GENERAL; i++) {
        if (general_register(wanted, i) != general_register(&fork->registers, i)) {
            return false;
        }
    }
    if ((wanted->eflags ^ fork->registers.eflags) & (LAHF_FLAGS | OVERFLOW_FLAG | DIRECTION_FLAG)) {
        return false;
    }
    g_autoptr(GByteArray) vectors = rk_read_vectors(fork->pid);
    return rk_vectors_are_equal(vectors, landmark->vectors);
}

static bool is_ignored(const RkLandmark *landmark, uint64_t address)
{
    for (size_t i = 0; i < G_N_ELEMENTS(landmark->ignored); i++) {
        if (address >= landmark->ignored[i].start && address < landmark->ignored[i].end) {
            return true;
        }
    }
    return rk_copy_is_in_area(landmark->checkpoint, address);
}

// Returns the address of a word that differs in the pages from @start to @end, or 0.
static uint64_t find_difference(const RkLandmark *landmark, const RkCopy *fork, uint64_t start,
                                uint64_t end)
{
    uint64_t own[RUN_BYTES / sizeof(uint64_t)], wanted[G_N_ELEMENTS(own)];
    size_t size = end - start;
    if (!rk_copy_read(fork, start, own, size) ||
        !rk_copy_read(landmark->checkpoint, start, wanted, size)) {
        // Some of the pages have been unmapped since they were written.
        uint64_t found = 0;
        for (uint64_t page = start; !found && size > RK_PAGE_BYTES && page < end;
             page += RK_PAGE_BYTES) {
            found = find_difference(landmark, fork, page, page + RK_PAGE_BYTES);
        }
        return found;
    }
    for (size_t i = memcmp(own, wanted, size) != 0 ? size / sizeof *own : 0; i-- > 0;) {
        if (own[i] != wanted[i] && !is_ignored(landmark, start + i * sizeof *own)) {
            return start + i * sizeof *own;
        }
    }
    return 0;
}

bool rk_landmark_is_reached(RkLandmark *landmark, const RkCopy *fork)
{
    if (fork->registers.rip != landmark->code.address ||
        fork->n_calls != landmark->checkpoint->n_calls) {
        return false;
    }
    // The count of the calls tells one of those from another.
    if (rk_code_decode(fork, fork->registers.rip).is_system_call) {
        return true;
    }
    if (!has_same_registers(landmark, fork)) {
        return false;
    }
    // From the top, since the stack has the counters of the outer loops.
    const uint64_t *pages = (const uint64_t *)landmark->pages->data;
    for (size_t left = landmark->pages->len; left > 0;) {
        uint64_t start = pages[--left], end = start + RK_PAGE_BYTES;
        while (left > 0 && pages[left - 1] == start - RK_PAGE_BYTES && end - start < RUN_BYTES) {
            start = pages[--left];
        }
        uint64_t word = find_difference(landmark, fork, start, end);
        if (word) {
            landmark->words[landmark->n_words++ % N_WORDS] = word;
            g_clear_pointer(&landmark->trampoline, g_bytes_unref);
            return false;
        }
    }
    return true;
}

enum {
    OPCODE_COMPARE = 0x3b,
    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,
    OPCODE_DECREMENT = 0xff, // With the number 1.
};

// Writes a 64-bit instruction between the general register @number and the memory at @address.
static void emit_access(RkAssembler *assembler, uint8_t opcode, size_t number, uint64_t address)
{
    uint8_t bytes[7] = {0x48 | (number >> 3) << 2, opcode, (number & 7) << 3 | 5};
    rk_assembler_add_bytes(assembler, bytes, sizeof bytes);
    rk_assembler_relocate(assembler, assembler->code->len - sizeof(int32_t), address);
}

static void emit_restore(RkAssembler *assembler, uint64_t data)
{
    emit_access(assembler, OPCODE_LOAD, 0, data + offsetof(Data, flags));
    rk_assembler_add_bytes(assembler, "\x04\x7f\x9e", 3); // add al, 127; sahf
    emit_access(assembler, OPCODE_LOAD, 0, data + offsetof(Data, rax));
}

// Each of the wanted values is a register's, the low half of an xmm register's, or a word's.
static void emit_comparisons(RkLandmark *landmark, RkAssembler *assembler, RkLabel differs)
{
    uint64_t data = landmark->code.area + RK_AREA_DATA, *wanted = landmark->data.wanted;
    const uint8_t *xmm = landmark->vectors->data + offsetof(struct user_fpregs_struct, xmm_space);
    emit_access(assembler, OPCODE_LOAD, 0, data + offsetof(Data, rax));
    for (size_t i = 0; i < N_GENERAL + N_XMM + MIN(landmark->n_words, N_WORDS); i++) {
        if (i < N_GENERAL) {
            wanted[i] = general_register(&landmark->checkpoint->registers, i);
        } else if (i < N_GENERAL + N_XMM) {
            memcpy(&wanted[i], xmm + (i - N_GENERAL) * 16, sizeof *wanted);
            RK_EMIT(assembler, MOVQ, rk_register(ZYDIS_REGISTER_RAX),
                    rk_register(ZYDIS_REGISTER_XMM0 + i - N_GENERAL));
        } else {
            const uint64_t *word = &landmark->words[i - N_GENERAL - N_XMM];
            rk_copy_read(landmark->checkpoint, *word, &wanted[i], sizeof *wanted);
            rk_assembler_add_bytes(assembler, "\x48\xa1", 2); // mov rax, [word]
            rk_assembler_add_bytes(assembler, word, sizeof *word);
        }
        emit_access(assembler, OPCODE_COMPARE, i < N_GENERAL ? i : 0,
                    data + offsetof(Data, wanted) + i * sizeof *wanted);
        rk_assembler_jump(assembler, RK_IF_NOT_EQUAL, differs);
    }
}

static void assemble(RkLandmark *landmark)
{
    RkMovableCode code = landmark->code;
    uint64_t data = code.area + RK_AREA_DATA;
    g_auto(RkAssembler) assembler = rk_assembler_new(code.area + RK_AREA_TRAMPOLINE);
    RkLabel differs = rk_assembler_new_label(&assembler),
            traps = rk_assembler_new_label(&assembler);
    emit_access(&assembler, OPCODE_STORE, 0, data + offsetof(Data, rax));
    rk_assembler_add_bytes(&assembler, "\x9f\x0f\x90\xc0", 4); // lahf; seto al
    emit_access(&assembler, OPCODE_STORE, 0, data + offsetof(Data, flags));
    landmark->comparing = rk_assembler_here(&assembler);
    emit_access(&assembler, OPCODE_DECREMENT, 1, data + offsetof(Data, countdown));
    rk_assembler_jump(&assembler, RK_IF_EQUAL, traps);
    if (landmark->pages) {
        emit_comparisons(landmark, &assembler, differs);
    } else {
        rk_assembler_jump(&assembler, RK_ALWAYS, differs);
    }
    rk_assembler_place(&assembler, traps);
    rk_assembler_add_bytes(&assembler, "\xcc", 1);
    rk_assembler_place(&assembler, differs);
    emit_restore(&assembler, data);
    landmark->moved = rk_assembler_here(&assembler);
    for (const uint8_t *offset = code.distance_offsets; *offset; offset++) {
        uint32_t distance;
        memcpy(&distance, code.bytes + *offset, sizeof distance);
        distance += code.address - landmark->moved;
        memcpy(code.bytes + *offset, &distance, sizeof distance);
    }
    rk_assembler_add_bytes(&assembler, code.bytes, code.size);
    rk_assembler_jump_to(&assembler, RK_ALWAYS, code.address + code.size);
    landmark->trampoline = rk_assembler_finish(&assembler);
    g_assert(landmark->trampoline);
}

void rk_landmark_insert(RkLandmark *landmark, const RkCopy *fork)
{
    const RkMovableCode *code = &landmark->code;
    if (!landmark->trampoline) {
        assemble(landmark);
    }
    uint64_t trampoline = code->area + RK_AREA_TRAMPOLINE;
    rk_copy_write(fork, trampoline, g_bytes_get_data(landmark->trampoline, NULL),
                  g_bytes_get_size(landmark->trampoline));
    rk_copy_write(fork, code->area + RK_AREA_DATA, &landmark->data, sizeof landmark->data);
    uint8_t jump[RK_JUMP_BYTES] = {0xe9};
    uint32_t distance = trampoline - code->address - sizeof jump;
    memcpy(jump + 1, &distance, sizeof distance);
    rk_copy_write(fork, code->address, jump, sizeof jump);
}

bool rk_landmark_remove(RkLandmark *landmark, RkCopy *fork)
{
    const RkMovableCode *code = &landmark->code;
    RkUserRegisters *registers = &fork->registers;
    uint64_t start = code->area + RK_AREA_TRAMPOLINE, pc = registers->rip;
    rk_copy_write(fork, code->address, code->bytes, RK_JUMP_BYTES);
    const Data *saved = &landmark->data;
    rk_copy_read(fork, code->area + RK_AREA_DATA, &landmark->data, offsetof(Data, wanted));
    if (pc - start >= g_bytes_get_size(landmark->trampoline)) {
        return false;
    }
    bool is_in_comparison = pc < landmark->moved;
    if (is_in_comparison && pc > start) {
        registers->rax = saved->rax;
        if (pc >= landmark->comparing) {
            registers->eflags &= ~(uint64_t)(LAHF_FLAGS | OVERFLOW_FLAG);
            registers->eflags |=
                (saved->flags >> 8 & LAHF_FLAGS) | (saved->flags & 1 ? OVERFLOW_FLAG : 0);
        }
    }
    registers->rip = code->address + (is_in_comparison ? 0 : pc - landmark->moved);
    rk_copy_store_registers(fork);
    return is_in_comparison;
}
