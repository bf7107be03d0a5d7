/* The watchpoint is a perf event, in a group whose leader is a timer. Each of the two disables
 * itself after a given number of overflows, and a disabled leader takes its group off the
 * processor. An event lives as long as its buffer is mapped. See perf_event_open(2). */
#include "rank/heap/write_recorder.h"

#include "rank/heap/system.h"

#ifdef __x86_64__

#include <asm/perf_regs.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/prctl.h>

enum {
    PAGE_BYTES = 4096,
    SAMPLES_BYTES = 4 * PAGE_BYTES,
    STACK_BYTES = 3 * 1024,
    // A store of an instruction set with masks has at least this many bytes, and at most that.
    LEAST_MASKED_BYTES = 5,
    MAX_MASKED_BYTES = 11,
};

typedef struct {
    struct perf_event_header header;
    uint64_t abi, fp, sp, pc;
    uint64_t room;
    unsigned char stack[STACK_BYTES];
    uint64_t stack_bytes;
} Sample;

#define MAX_SAMPLES (SAMPLES_BYTES / sizeof(Sample))

static int open_event(struct perf_event_attr event, int leader)
{
    event.size = sizeof event;
    event.disabled = event.exclude_kernel = event.exclude_hv = true;
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

static void *map_and_enable(int event, size_t bytes, long n_overflows)
{
    void *buffer =
        (void *)syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0L);
    syscall(SYS_ioctl, event, PERF_EVENT_IOC_REFRESH, n_overflows);
    return buffer == MAP_FAILED ? NULL : buffer;
}

bool rk_write_recorder_start(RkWriteRecorder *recorder, uintptr_t address, size_t bytes)
{
    *recorder = (RkWriteRecorder){0};
    // A filter of system calls may answer this one by killing the process.
    if (syscall(SYS_prctl, PR_GET_SECCOMP, 0L, 0L, 0L, 0L) > 0) {
        return false;
    }
    int timer =
        open_event((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                            .config = PERF_COUNT_SW_TASK_CLOCK,
                                            .sample_period = RK_WRITE_RECORDER_LIFE_US * 1000L},
                   -1);
    if (timer < 0) {
        return false;
    }
    int watchpoint = open_event(
        (struct perf_event_attr){.type = PERF_TYPE_BREAKPOINT,
                                 .bp_type = HW_BREAKPOINT_W,
                                 .bp_addr = address,
                                 .bp_len = bytes,
                                 .sample_period = 1,
                                 .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                 .sample_regs_user = 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP |
                                                     1 << PERF_REG_X86_IP,
                                 .sample_stack_user = STACK_BYTES},
        timer);
    if (watchpoint >= 0) {
        recorder->samples = map_and_enable(watchpoint, PAGE_BYTES + SAMPLES_BYTES, MAX_SAMPLES);
        recorder->timer = map_and_enable(timer, PAGE_BYTES, 1);
        syscall(SYS_close, watchpoint);
    }
    syscall(SYS_close, timer);
    if (!recorder->samples || !recorder->timer) {
        rk_write_recorder_stop(recorder);
    }
    return recorder->samples != NULL;
}

void rk_write_recorder_stop(RkWriteRecorder *recorder)
{
    if (recorder->samples) {
        rk_heap_unmap(recorder->samples, PAGE_BYTES + SAMPLES_BYTES);
    }
    if (recorder->timer) {
        rk_heap_unmap(recorder->timer, PAGE_BYTES);
    }
    *recorder = (RkWriteRecorder){0};
}

// A vector store with a mask, as in glibc's memset(), trips a watchpoint on bytes that it leaves
// alone. Code cannot be decoded backwards, so every place where it could start is tried: for an
// EVEX prefix that names a mask register, and for VEX's vmaskmov and vpmaskmov.
static bool may_follow_masked_store(uintptr_t pc)
{
    if (!rk_heap_is_readable(pc - MAX_MASKED_BYTES) || !rk_heap_is_readable(pc - 1)) {
        return true;
    }
    for (int length = LEAST_MASKED_BYTES; length <= MAX_MASKED_BYTES; length++) {
        const unsigned char *code = (const unsigned char *)pc - length;
        if ((code[0] == 0x62 && (code[2] & 4) && (code[3] & 7)) ||
            (code[0] == 0xc4 && (code[3] == 0x2e || code[3] == 0x2f || code[3] == 0x8e))) {
            return true;
        }
    }
    return false;
}

// The trap comes after the instruction, so its address is like a return address.
bool rk_write_recorder_find(const RkWriteRecorder *recorder, RkCaller *writer, RkStackCopy *stack)
{
    const struct perf_event_mmap_page *page = recorder->samples;
    uint64_t count = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) / sizeof(Sample);
    const Sample *samples = (const Sample *)((const char *)page + PAGE_BYTES);
    for (const Sample *sample = samples; sample < samples + count && sample < samples + MAX_SAMPLES;
         sample++) {
        if (sample->header.type != PERF_RECORD_SAMPLE || sample->header.size != sizeof *sample) {
            break;
        }
        if (!may_follow_masked_store(sample->pc)) {
            *writer = (RkCaller){sample->pc, sample->sp, sample->fp};
            *stack = (RkStackCopy){sample->sp, sample->stack_bytes, sample->stack};
            return true;
        }
    }
    return false;
}

#else

// AArch64 traps before the write, and would need a single step to go on.
bool rk_write_recorder_start(RkWriteRecorder *recorder, uintptr_t address, size_t bytes)
{
    (void)recorder, (void)address, (void)bytes;
    return false;
}

void rk_write_recorder_stop(RkWriteRecorder *recorder)
{
    (void)recorder;
}

bool rk_write_recorder_find(const RkWriteRecorder *recorder, RkCaller *writer, RkStackCopy *stack)
{
    (void)recorder, (void)writer, (void)stack;
    return false;
}

#endif
