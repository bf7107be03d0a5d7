#include "rank/nan/context.h"

#include <string.h>
#include <sys/uio.h>

enum {
    PAGE_BYTES = 4096,
    FXSAVE_BYTES = 512,
    // The kernel says here, in what FXSAVE leaves unused, that more registers follow.
    SOFTWARE_BYTES_OFFSET = 464,
};

// The processor has just read the operand, so it is there.
static bool read_operand(uint64_t address, void *bytes, size_t size, void *data)
{
    (void)data;
    memcpy(bytes, (const void *)address, size);
    return true;
}

// The instruction may be the last one of a mapping.
void rk_context_read_code(const ucontext_t *context, uint8_t code[RK_FLOAT_CODE_BYTES])
{
    uintptr_t pc = context->uc_mcontext.gregs[REG_RIP];
    memset(code, 0, RK_FLOAT_CODE_BYTES);
    size_t in_page = PAGE_BYTES - pc % PAGE_BYTES;
    memcpy(code, (const void *)pc, in_page < RK_FLOAT_CODE_BYTES ? in_page : RK_FLOAT_CODE_BYTES);
    if (in_page < RK_FLOAT_CODE_BYTES) {
        size_t rest = RK_FLOAT_CODE_BYTES - in_page;
        syscall(SYS_process_vm_readv, getpid(), &(struct iovec){code + in_page, rest}, 1L,
                &(struct iovec){(void *)(pc + in_page), rest}, 1L, 0L);
    }
}

void rk_context_read_state(const ucontext_t *context, RkFloatState *state)
{
    const greg_t *r = context->uc_mcontext.gregs;
    *state = (RkFloatState){{r[REG_RAX], r[REG_RCX], r[REG_RDX], r[REG_RBX], r[REG_RSP], r[REG_RBP],
                             r[REG_RSI], r[REG_RDI], r[REG_R8], r[REG_R9], r[REG_R10], r[REG_R11],
                             r[REG_R12], r[REG_R13], r[REG_R14], r[REG_R15]},
                            r[REG_RIP],
                            .read = read_operand};
    __asm__("mov %%fs:0, %0" : "=r"(state->fs_base));
    const uint8_t *saved = (const uint8_t *)context->uc_mcontext.fpregs;
    const struct _fpx_sw_bytes *more = (const void *)(saved + SOFTWARE_BYTES_OFFSET);
    rk_float_state_load(state, saved,
                        more->magic1 == FP_XSTATE_MAGIC1 ? more->xstate_size : FXSAVE_BYTES);
}
