#include "rank/gpu_dumps/dump_scan.h"

#include "common/rank_interface/cuda_dump_layout.h"

#include <stddef.h>
#include <string.h>

typedef struct {
    const char *bytes;
    uint64_t size;
} Dump;

static bool holds(Dump dump, uint64_t offset, uint64_t bytes)
{
    return offset <= dump.size && bytes <= dump.size - offset;
}

// Returns whether there is a section @index.
static bool get_section(Dump dump, uint64_t index, Elf64_Shdr *section)
{
    uint64_t headers = ((const Elf64_Ehdr *)dump.bytes)->e_shoff;
    if (!headers || index >= dump.size / sizeof *section ||
        !holds(dump, headers, (index + 1) * sizeof *section)) {
        return false;
    }
    memcpy(section, dump.bytes + headers + index * sizeof *section, sizeof *section);
    return true;
}

// Returns the field at @offset in the entry @index of @table, or 0 if there is none.
static uint32_t get_field(Dump dump, const Elf64_Shdr *table, uint64_t index, size_t offset)
{
    uint32_t value = 0;
    if (table->sh_entsize >= offset + sizeof value && index < table->sh_size / table->sh_entsize &&
        holds(dump, table->sh_offset, table->sh_size)) {
        memcpy(&value, dump.bytes + table->sh_offset + index * table->sh_entsize + offset,
               sizeof value);
    }
    return value;
}

// The entry of a thread that has ended is not valid, and may hold anything.
static bool has_faulted_thread(Dump dump, const Elf64_Shdr *threads, uint64_t index)
{
    Elf64_Shdr warps;
    uint32_t lane = get_field(dump, threads, index, offsetof(RkCudaThreadEntry, lane));
    return get_field(dump, threads, index, offsetof(RkCudaThreadEntry, exception)) && lane < 32 &&
           get_section(dump, threads->sh_link, &warps) &&
           get_field(dump, &warps, threads->sh_info, offsetof(RkCudaWarpEntry, valid)) >> lane & 1;
}

static bool has_exception(Dump dump, const Elf64_Shdr *table)
{
    bool is_wanted = table->sh_type == RK_CUDA_THREADS || table->sh_type == RK_CUDA_SMS;
    for (uint64_t i = 0; is_wanted && table->sh_entsize && i < table->sh_size / table->sh_entsize;
         i++) {
        if (table->sh_type == RK_CUDA_THREADS
                ? has_faulted_thread(dump, table, i)
                : get_field(dump, table, i, offsetof(RkCudaSmEntry, exception)) != 0) {
            return true;
        }
    }
    return false;
}

static RkDumpState scan(Dump dump)
{
    Elf64_Shdr section;
    if (dump.size < sizeof(Elf64_Ehdr) || memcmp(dump.bytes, ELFMAG, SELFMAG) != 0 ||
        !get_section(dump, 0, &section)) {
        return RK_DUMP_DAMAGED;
    }
    // A count that is too large for the header stands in section 0.
    uint64_t count = ((const Elf64_Ehdr *)dump.bytes)->e_shnum;
    count = count ? count : section.sh_size;
    bool has_devices = false;
    for (uint64_t i = 1; i < count; i++) {
        if (!get_section(dump, i, &section) || !holds(dump, section.sh_offset, section.sh_size)) {
            return RK_DUMP_DAMAGED;
        }
        if (has_exception(dump, &section)) {
            return RK_DUMP_FAULTED;
        }
        has_devices |= section.sh_type == RK_CUDA_DEVICES;
    }
    return has_devices ? RK_DUMP_HEALTHY : RK_DUMP_DAMAGED;
}

RkDumpState rk_dump_scan(int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);
    if (size <= 0) {
        return RK_DUMP_EMPTY;
    }
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED) {
        return RK_DUMP_DAMAGED;
    }
    RkDumpState state = scan((Dump){bytes, size});
    munmap(bytes, size);
    return state;
}
