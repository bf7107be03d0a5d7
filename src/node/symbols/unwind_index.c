#include "node/symbols/unwind_index.h"

#include <dwarf.h>

// The form that linkers write. Offsets count from the start of the header.
typedef struct {
    uint8_t version, pointer_encoding, count_encoding, row_encoding;
    int32_t eh_frame;
    uint32_t n_rows;
} Header;

typedef struct {
    int32_t function, rules;
} Row;

static uint64_t find_header(Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_GNU_EH_FRAME) {
            return segment.p_vaddr;
        }
    }
    return 0;
}

uint64_t rk_unwind_index_find_start(Elf *elf, uint64_t address, RkCodeReader read, void *data)
{
    uint64_t base = find_header(elf), start = 0;
    Header header;
    if (!base || !read(base, &header, sizeof header, data) || header.version != 1 ||
        header.pointer_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
        return 0;
    }
    for (uint64_t low = 0, high = header.n_rows; low < high;) {
        uint64_t middle = (low + high) / 2;
        Row row;
        if (!read(base + sizeof header + middle * sizeof row, &row, sizeof row, data)) {
            return 0;
        }
        if (base + row.function <= address) {
            start = base + row.function;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return start;
}
