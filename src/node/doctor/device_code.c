#include "node/doctor/device_code.h"

#include "common/base/text.h"
#include "node/target/elf_handle.h"

#include <string.h>

// NVIDIA does not document this container. The layout is as nvcc 13 writes it.
#define FATBIN_MAGIC 0xba55ed50

enum {
    ENTRY_IS_DEBUG = 1 << 1,
};

typedef struct {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t bytes;
} Fatbin;

// One cubin or PTX text, which may be compressed. It names its source only if it has lines.
typedef struct {
    uint32_t kind, header_bytes;
    uint64_t bytes;
    uint32_t unread[4], name_offset, name_bytes;
    uint64_t flags;
} Entry;

static void read_entries(const char *at, size_t size, RkDeviceCode *code)
{
    for (Entry entry; size >= sizeof entry;) {
        memcpy(&entry, at, sizeof entry);
        if (entry.header_bytes < sizeof entry || entry.header_bytes > size ||
            entry.bytes > size - entry.header_bytes ||
            (uint64_t)entry.name_offset + entry.name_bytes > entry.header_bytes) {
            return;
        }
        RkDeviceCodeLevel level = entry.flags & ENTRY_IS_DEBUG ? RK_DEVICE_CODE_WITH_DEBUG
                                  : entry.name_bytes           ? RK_DEVICE_CODE_WITH_LINES
                                                               : RK_DEVICE_CODE_BARE;
        code->level = MAX(code->level, level);
        g_autofree char *name = g_strndup(at + entry.name_offset, entry.name_bytes);
        if (*name) {
            g_ptr_array_add(code->files, (gpointer)rk_text_intern(rk_text_basename(name)));
        }
        at += entry.header_bytes + entry.bytes;
        size -= entry.header_bytes + entry.bytes;
    }
}

RkDeviceCode rk_device_code_read(Elf *elf)
{
    RkDeviceCode code = {.files = g_ptr_array_new()};
    const Elf_Data *data = elf_rawdata(rk_elf_find_section(elf, ".nv_fatbin"), NULL);
    Fatbin fatbin;
    for (size_t at = 0; data && data->d_buf && at + sizeof fatbin <= data->d_size;) {
        memcpy(&fatbin, (const char *)data->d_buf + at, sizeof fatbin);
        at += sizeof fatbin;
        if (fatbin.magic != FATBIN_MAGIC || fatbin.bytes > data->d_size - at) {
            at -= sizeof fatbin.bytes; // The linker may leave a gap between two.
            continue;
        }
        read_entries((const char *)data->d_buf + at, fatbin.bytes, &code);
        at += fatbin.bytes;
    }
    return code;
}
