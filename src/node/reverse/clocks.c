#include "node/reverse/clocks.h"

#include "node/target/proc.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
    CYCLES_PER_READING = 30000, // About what the fault takes.
};

// The rank has the same vDSO as we do, at another address.
static void divert_vdso(const RkCopy *rank)
{
    static const struct {
        const char *name;
        uint32_t number;
    } functions[] = {{"__vdso_clock_gettime", SYS_clock_gettime},
                     {"__vdso_gettimeofday", SYS_gettimeofday},
                     {"__vdso_time", SYS_time},
                     {"__vdso_getcpu", SYS_getcpu}};
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    uint64_t base = rk_proc_auxv(rank->pid, AT_SYSINFO_EHDR);
    for (size_t i = 0; vdso && base && i < G_N_ELEMENTS(functions); i++) {
        uint8_t code[] = {0xb8, 0, 0, 0, 0, 0x0f, 0x05, 0xc3}; // mov eax, number; syscall; ret
        memcpy(code + 1, &functions[i].number, sizeof functions[i].number);
        uintptr_t own = (uintptr_t)dlsym(vdso, functions[i].name);
        if (own) {
            rk_copy_write(rank, base + own - getauxval(AT_SYSINFO_EHDR), code, sizeof code);
        }
    }
}

void rk_clocks_take_over(RkCopy *rank)
{
    divert_vdso(rank);
    rk_copy_call(rank, SYS_prctl, (uint64_t[6]){PR_SET_TSC, PR_TSC_SIGSEGV});
}

void rk_clocks_hand_back(RkCopy *rank)
{
    rk_copy_call(rank, SYS_prctl, (uint64_t[6]){PR_SET_TSC, PR_TSC_ENABLE});
}

bool rk_clocks_take_fault(RkCopy *copy)
{
    RkUserRegisters *registers = &copy->registers;
    uint8_t code[3] = {0};
    rk_copy_read(copy, registers->rip, code, sizeof code);
    bool is_rdtscp = memcmp(code, "\x0f\x01\xf9", 3) == 0;
    if (!is_rdtscp && memcmp(code, "\x0f\x31", 2) != 0) {
        return false;
    }
    copy->cycles += CYCLES_PER_READING;
    registers->rax = (uint32_t)copy->cycles;
    registers->rdx = copy->cycles >> 32;
    registers->rcx = is_rdtscp ? 0 : registers->rcx;
    registers->rip += is_rdtscp ? 3 : 2;
    rk_copy_store_registers(copy);
    return true;
}
