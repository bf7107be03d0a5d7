#include "node/target/arch_vectors.h"

#include <elf.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/ucontext.h>
#include <sys/uio.h>

#ifdef __x86_64__
#define FIRST_NUMBER 17
#define KERNEL_OFFSET offsetof(elf_fpregset_t, xmm_space)
#else
#define FIRST_NUMBER 64
#define KERNEL_OFFSET offsetof(elf_fpregset_t, vregs)
#endif

void rk_vector_registers_from_kernel(RkVectorRegisters *vectors, const void *kernel, size_t size)
{
    vectors->are_known = size == sizeof(elf_fpregset_t);
    if (vectors->are_known) {
        memcpy(vectors->bytes, (const char *)kernel + KERNEL_OFFSET, sizeof vectors->bytes);
    }
}

void rk_vector_registers_from_thread(RkVectorRegisters *vectors, pid_t tid)
{
    elf_fpregset_t kernel;
    struct iovec vector = {&kernel, sizeof kernel};
    bool ok = ptrace(PTRACE_GETREGSET, tid, NT_PRFPREG, &vector) == 0;
    rk_vector_registers_from_kernel(vectors, &kernel, ok ? vector.iov_len : 0);
}

void rk_vector_registers_from_signal_frame(RkVectorRegisters *vectors,
                                           RkMemory *memory G_GNUC_UNUSED,
                                           uint64_t sp G_GNUC_UNUSED)
{
    vectors->are_known = false;
#ifdef __x86_64__
    // Above a handler's return address lies its ucontext_t.
    uint64_t address;
    elf_fpregset_t kernel;
    size_t late_before = rk_memory_late_reads(memory);
    if (rk_memory_read(memory, sp + offsetof(ucontext_t, uc_mcontext.fpregs), &address,
                       sizeof address) &&
        rk_memory_read(memory, address, &kernel, sizeof kernel) &&
        rk_memory_late_reads(memory) == late_before) {
        rk_vector_registers_from_kernel(vectors, &kernel, sizeof kernel);
    }
#endif
}

bool rk_vector_registers_read(const RkVectorRegisters *vectors, uint64_t number, void *buffer,
                              size_t size)
{
    bool ok = vectors->are_known && number - FIRST_NUMBER < G_N_ELEMENTS(vectors->bytes) &&
              size <= RK_VECTOR_BYTES;
    if (ok) {
        memcpy(buffer, vectors->bytes[number - FIRST_NUMBER], size);
    }
    return ok;
}
