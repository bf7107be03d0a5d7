#include "rank/gpu_api/host_memory.h"

#include "rank/buffers/heap.h"
#include "rank/gpu_api/variables.h"
#include "rank/preload/thread_stack.h"

#include <errno.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/uio.h>

bool rk_host_memory_is_plain(uintptr_t address)
{
    return (address >= getauxval(AT_PHDR) && address < (uintptr_t)sbrk(0)) ||
           rk_thread_stack_holds(address) ||
           rk_heap_find(address, &(uintptr_t){0}, &(uintptr_t){0}) ||
           (rk_variables_find(address, &(RkVariable){0}) && rk_variables_are_current(address));
}

bool rk_host_memory_is_readable(uintptr_t address)
{
    char byte;
    return process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1,
                            &(struct iovec){(void *)address, 1}, 1, 0) == 1;
}

// With MS_ASYNC, msync() does nothing but fail if the range has a hole.
bool rk_host_memory_is_mapped(uintptr_t address, uintptr_t bytes)
{
    uintptr_t page = address & -(uintptr_t)getpagesize();
    return bytes <= INTPTR_MAX &&
           (syscall(SYS_msync, page, address - page + bytes, MS_ASYNC) == 0 || errno != ENOMEM);
}

bool rk_host_memory_is_overrun(uintptr_t address, uintptr_t bytes, char *words, size_t size)
{
    RkVariable buffer;
    if (rk_heap_find(address, &buffer.start, &buffer.size)) {
        return bytes > buffer.start + buffer.size - address &&
               rk_heap_is_current(buffer.start, buffer.size) &&
               snprintf(words, size, "at offset %zu of a heap block of %zu bytes",
                        (size_t)(address - buffer.start), (size_t)buffer.size);
    }
    if (!rk_variables_find(address, &buffer) || bytes <= buffer.start + buffer.size - address ||
        !rk_variables_are_current(address)) {
        return false;
    }
    bool is_mangled = *buffer.name == '_';
    return snprintf(words, size, "at offset %zu of a variable of %zu bytes%s%.80s",
                    (size_t)(address - buffer.start), (size_t)buffer.size, is_mangled ? "" : ", ",
                    is_mangled ? "" : buffer.name);
}
