#include "rank/nan/raw_signal_calls.h"

#include "rank/preload/loaded_objects.h"

#include <string.h>

enum {
    SETUP_BYTES = 64, // How long before the instruction a compiler may load its registers.
    // Larger code, such as PyTorch's, would take long to read from a shared file system.
    MAX_CODE_BYTES = 32 << 20,
};

// Code is not decoded, so the bytes around a `syscall` must be too many to be there by chance.
static bool sets_up_call(const uint8_t *instruction, uint8_t number)
{
    const uint8_t load_number[] = {0xb8, number, 0, 0, 0};    // mov $number, %eax
    const uint8_t load_set_size[] = {0x41, 0xba, 8, 0, 0, 0}; // mov $8, %r10d
    const uint8_t *setup = instruction - SETUP_BYTES;
    // Code that is not optimised takes the number by way of a variable.
    return memcmp(instruction - sizeof load_number, load_number, sizeof load_number) == 0 ||
           (memmem(setup, SETUP_BYTES, load_number + 1, sizeof load_number - 1) &&
            memmem(setup, SETUP_BYTES, load_set_size, sizeof load_set_size));
}

static bool search_code(const uint8_t *code, size_t size)
{
    const uint8_t *end = code + size;
    for (const uint8_t *at = code + SETUP_BYTES;
         at < end && (at = memmem(at, end - at, "\x0f\x05", 2)); at++) {
        if (sets_up_call(at, SYS_rt_sigaction) || sets_up_call(at, SYS_rt_sigprocmask)) {
            return true;
        }
    }
    return false;
}

// The calls of the C library, its loader and the sanitizers are those that we wrap, or are brief.
static bool is_runtime(const RkObject *object)
{
    static const char *const signs[] = {"__libc_start_main", "__tls_get_addr", "pthread_create",
                                        "timer_create", "getaddrinfo_a"};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
        if (rk_object_find_symbol(object, signs[i])) {
            return true;
        }
    }
    return false;
}

static bool search_object(const RkObject *object, void *address)
{
    const struct dl_phdr_info *info = object->info;
    if ((address && !rk_object_find_segment(object, PT_LOAD, (uintptr_t)address)) ||
        is_runtime(object)) {
        return false;
    }
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X) &&
            segment->p_filesz <= MAX_CODE_BYTES &&
            search_code((const uint8_t *)(info->dlpi_addr + segment->p_vaddr), segment->p_filesz)) {
            return true;
        }
    }
    return false;
}

bool rk_has_raw_signal_calls(const void *address)
{
    return rk_objects_visit(search_object, (void *)address);
}
