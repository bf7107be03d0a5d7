#include "node/target/ptrace_stop.h"

#include <elf.h>
#include <sys/uio.h>
#include <sys/wait.h>

bool rk_thread_peek(pid_t tid, RkThreadChange *change)
{
    siginfo_t info = {0};
    bool is_ours = waitid(tid ? P_PID : P_ALL, tid, &info,
                          WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
    *change = (RkThreadChange){info.si_pid, info.si_pid && info.si_code != CLD_TRAPPED,
                               info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0)
                                                          : info.si_status};
    return is_ours;
}

bool rk_thread_read_registers(pid_t tid, struct user_regs_struct *kernel)
{
    struct iovec vector = {kernel, sizeof *kernel};
    return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &vector) == 0 &&
           vector.iov_len == sizeof *kernel;
}

bool rk_thread_write_registers(pid_t tid, const struct user_regs_struct *kernel)
{
    struct iovec vector = {(void *)kernel, sizeof *kernel};
    return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &vector) == 0;
}
