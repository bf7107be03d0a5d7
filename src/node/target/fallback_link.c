#include "node/target/fallback_link.h"

#include "node/target/memory.h"
#include "node/target/ptrace_stop.h"

#include <string.h>

bool rk_fallback_read(pid_t pid, uint64_t address, void *fallback, size_t size)
{
    bool is_there = address && rk_memory_read_once(pid, address, fallback, size) &&
                    ((RkFallbackHeader *)fallback)->magic == RK_FALLBACK_MAGIC;
    if (!is_there) {
        memset(fallback, 0, size);
    }
    return is_there;
}

bool rk_fallback_install(pid_t tid, const RkFallbackHeader *fallback)
{
    struct user_regs_struct kernel;
    if (!rk_thread_read_registers(tid, &kernel)) {
        return false;
    }
    rk_arch_leave_call(&kernel);
    RkRegisters registers = rk_registers_from_kernel(&kernel);
    RkInstallFrame frame = {rk_arch_find_handler_context(&kernel), registers.pc};
    uint64_t sp = rk_registers_sp(&registers) - rk_arch.red_zone - sizeof frame;
    rk_arch_jump(&kernel, fallback->install_stub, sp);
    return rk_memory_write_once(tid, sp, &frame, sizeof frame) &&
           rk_thread_write_registers(tid, &kernel);
}
