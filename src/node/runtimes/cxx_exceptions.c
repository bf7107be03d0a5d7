/* The count is thread-local and has no symbol. __cxa_get_globals() returns its place, so we do what
 * that function's code does. */
#include "node/runtimes/cxx_exceptions.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>

enum {
    CODE_BYTES = 40,
    DTV_AT = 8,           // In glibc's thread control block on x86-64.
    DTV_ENTRY_BYTES = 16, // Its first word is the address of a library's thread-local block.
    UNCAUGHT_AT = 8,      // In __cxa_eh_globals, after the list of caught exceptions.
    MAX_UNCAUGHT = 64,
};

static uint64_t read_word(const RkSnapshot *snapshot, uint64_t address)
{
    uint64_t word = 0;
    rk_memory_read_constant(snapshot->memory, address, &word, sizeof word);
    return word;
}

// Finds the instruction that begins with @opcode. Returns the offset after its 32-bit operand, or
// 0.
static size_t find_operand(const uint8_t code[CODE_BYTES], const char *opcode, int32_t *operand)
{
    const uint8_t *at = memmem(code, CODE_BYTES - sizeof *operand, opcode, strlen(opcode));
    if (!at) {
        return 0;
    }
    memcpy(operand, at + strlen(opcode), sizeof *operand);
    return at - code + strlen(opcode) + sizeof *operand;
}

// The code is "lea INDEX(%rip),%rdi; call __tls_get_addr; add $OFFSET,%rax".
static uint64_t find_globals(RkModule *module, uint64_t bias, const RkSnapshot *snapshot,
                             uint64_t thread_pointer)
{
    uint64_t function = rk_module_find_symbol(module, "__cxa_get_globals");
    uint8_t code[CODE_BYTES];
    int32_t distance, offset = 0;
    size_t end = function && rk_module_read(module, function, code, sizeof code)
                     ? find_operand(code, "\x48\x8d\x3d", &distance)
                     : 0;
    if (!end) {
        return 0;
    }
    find_operand(code, "\x48\x05", &offset);
    uint64_t index = bias + function + end + distance;
    uint64_t block = read_word(snapshot, read_word(snapshot, thread_pointer + DTV_AT) +
                                             read_word(snapshot, index) * DTV_ENTRY_BYTES);
    return block + read_word(snapshot, index + sizeof(uint64_t)) + offset;
}

bool rk_thread_has_uncaught_exception(RkModuleCache *modules, const RkSnapshot *snapshot,
                                      const RkThread *thread)
{
    uint64_t thread_pointer = thread->registers.thread_pointer, address;
    RK_FOREACH_VALUE (const RkMapping, mapping, snapshot->maps->mappings) {
        bool is_library = thread_pointer && mapping->executable && mapping->path &&
                          rk_text_matches(rk_text_basename(mapping->path), "libstdc++.*");
        RkModule *module =
            is_library ? rk_module_cache_locate(modules, snapshot, mapping->start, &address) : NULL;
        uint64_t globals =
            module ? find_globals(module, mapping->start - address, snapshot, thread_pointer) : 0;
        if (globals) {
            uint32_t count = read_word(snapshot, globals + UNCAUGHT_AT);
            return count > 0 && count <= MAX_UNCAUGHT;
        }
    }
    return false;
}
