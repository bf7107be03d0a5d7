#include "node/target/detour.h"

#include "common/base/scoped.h"
#include "node/target/interrupted_call.h"
#include "node/target/memory.h"
#include "node/target/vdso.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
    STACK_ALIGNMENT = 16,
    MAX_NESTING = 4, // A detour's own call can be interrupted, and sent on another detour.
};

G_STATIC_ASSERT(RK_DETOUR_CODE_BYTES == RK_VDSO_SLOT_BYTES);

uint64_t rk_detour_locate_data(const struct user_regs_struct *kernel, size_t size)
{
    RkRegisters registers = rk_registers_from_kernel(kernel);
    return (rk_registers_sp(&registers) - rk_arch.red_zone - size) / STACK_ALIGNMENT *
           STACK_ALIGNMENT;
}

static bool has_code(pid_t pid, uint64_t address)
{
    uint8_t code[RK_DETOUR_CODE_BYTES];
    return rk_memory_read_once(pid, address, code, sizeof code) &&
           memcmp(code, rk_arch_detour_code, sizeof code) == 0;
}

// Returns the address of the code, or 0.
static uint64_t put_code_into_vdso(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    rk_autofd int memory = open(path, O_RDWR | O_CLOEXEC);
    uint64_t address = rk_vdso_find(pid, RK_VDSO_DETOUR);
    return rk_vdso_store(memory, address, rk_arch_detour_code) ? address : 0;
}

static RkDetourFrame make_frame(const struct user_regs_struct *kernel, const RkDetour *detour)
{
    RkSystemCall own;
    rk_system_call_from_kernel(kernel, &own);
    RkRegisters registers = rk_registers_from_kernel(kernel);
    uint64_t pc = registers.pc;
    RkDetourOutcome same = {-1, 0, pc}, sum = {-1, own.result, pc}, kept = {0, own.result, pc},
                    again = {0, own.number, pc - rk_arch.system_call_bytes};
    const RkDetourFrame by_kind[] = {
        [RK_DETOUR_REPLACE] = {same, same, same},
        [RK_DETOUR_ADD] = {kept, sum, sum},
        [RK_DETOUR_REPEAT] = {kept, kept, same},
        [RK_DETOUR_WAIT] = {kept, kept, kept},
        [RK_DETOUR_PREPARE] = {{0, -EINTR, pc}, again, again},
        [RK_DETOUR_POLL] = {same, {0, detour->expired_result, pc}, again},
    };
    RkDetourFrame frame = by_kind[detour->kind];
    memcpy(frame.arguments, own.arguments, sizeof frame.arguments);
    frame.sp = rk_registers_sp(&registers);
    frame.pc = pc;
    frame.number = own.number;
    frame.origin = detour->origin;
    return frame;
}

// The kernel's restart moves the thread back to the code's first instruction.
bool rk_detour_begin(pid_t pid, struct user_regs_struct *kernel, uint64_t code,
                     const RkDetour *detour)
{
    RkDetourFrame frame = make_frame(kernel, detour);
    uint64_t data = rk_detour_locate_data(kernel, detour->size), sp = data - sizeof frame;
    code = code && has_code(pid, code) ? code : put_code_into_vdso(pid);
    if (!code || !rk_memory_write_once(pid, sp, &frame, sizeof frame) ||
        (detour->size && !rk_memory_write_once(pid, data, detour->data, detour->size))) {
        return false;
    }
    RkSystemCall own, call = detour->call;
    rk_system_call_from_kernel(kernel, &own);
    call.arguments[5] = own.arguments[5];
    call.result = RK_RESULT_RESTART;
    rk_system_call_to_kernel(&call, kernel);
    rk_arch_move_call(kernel, code + rk_arch.system_call_bytes, sp);
    return true;
}

uint64_t rk_detour_read_socket_option(pid_t pid, struct user_regs_struct *kernel, uint64_t code,
                                      int option)
{
    struct {
        uint8_t value[16];
        socklen_t size;
    } data = {.size = sizeof data.value};
    RkSystemCall own;
    rk_system_call_from_kernel(kernel, &own);
    uint64_t address = rk_detour_locate_data(kernel, sizeof data);
    RkSystemCall call = {
        SYS_getsockopt,
        {own.arguments[0], SOL_SOCKET, option, address, address + sizeof data.value}};
    return rk_detour_begin(pid, kernel, code,
                           &(RkDetour){RK_DETOUR_PREPARE, call, &data, sizeof data})
               ? address
               : 0;
}

static bool read_frame(pid_t pid, const RkRegisters *registers, RkDetourFrame *frame)
{
    return registers->system_call >= 0 &&
           has_code(pid, registers->pc - rk_arch.system_call_bytes) &&
           rk_memory_read_once(pid, rk_registers_sp(registers), frame, sizeof *frame);
}

static bool end_innermost(pid_t pid, struct user_regs_struct *kernel, RkCallOrigin *origin)
{
    RkRegisters registers = rk_registers_from_kernel(kernel);
    RkSystemCall call;
    RkDetourFrame frame;
    if (!rk_system_call_from_kernel(kernel, &call) || !read_frame(pid, &registers, &frame)) {
        return false;
    }
    const RkDetourOutcome *outcome = call.result < 0    ? &frame.on_error
                                     : call.result == 0 ? &frame.on_zero
                                                        : &frame.on_positive;
    // A call that was about to be made again counts as interrupted.
    call.result =
        outcome->pc == frame.pc ? (call.result & outcome->mask) + outcome->addend : -EINTR;
    call.number = frame.number;
    memcpy(call.arguments, frame.arguments, sizeof frame.arguments);
    rk_system_call_to_kernel(&call, kernel);
    rk_arch_move_call(kernel, frame.pc, frame.sp);
    if (origin) {
        *origin = frame.origin;
    }
    return true;
}

bool rk_detour_end(pid_t pid, struct user_regs_struct *kernel, RkCallOrigin *origin)
{
    size_t n_ended = 0;
    while (n_ended < MAX_NESTING && end_innermost(pid, kernel, origin)) {
        n_ended++;
    }
    return n_ended > 0;
}

void rk_detour_unwind(pid_t pid, RkRegisters *registers)
{
    RkDetourFrame frame;
    for (size_t i = 0; i < MAX_NESTING && read_frame(pid, registers, &frame); i++) {
        registers->pc = frame.pc;
        rk_registers_set(registers, rk_arch.stack_pointer, frame.sp);
    }
}
