#include "node/symbols/cubin.h"

#include "common/base/text.h"
#include "node/symbols/debug_info.h"
#include "node/symbols/device_lines.h"
#include "node/target/elf_handle.h"

#include <string.h>

// The low 12 bits of an instruction. NVIDIA does not publish them; a test holds them to nvdisasm.
enum {
    OPCODE_MASK = 0xfff,
    BAR = 0xb1d,
    BSYNC = 0x941,
    WARPSYNC = 0x948,
    WARPSYNC_BY_REGISTER = 0x348,
};

struct RkCubin {
    Elf *elf;
    Elf_Data *symbols;
    size_t names; // Their section.

    // A large program has hundreds of modules, so these are read at the first need.
    RkDeviceLines *lines;
    Dwarf *dwarf;
    RkDebugInfo *debug_info;
};

static GBytes *read_section(Elf *elf, const char *name)
{
    Elf_Scn *section = rk_elf_find_section(elf, name);
    const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    return data && data->d_buf ? g_bytes_new_static(data->d_buf, data->d_size)
                               : g_bytes_new(NULL, 0);
}

RkCubin *rk_cubin_new(char *image, size_t size)
{
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = elf_memory(image, size);
    GElf_Shdr header;
    Elf_Scn *section = rk_elf_find_section(elf, ".symtab");
    if (!gelf_getshdr(section, &header)) {
        return NULL;
    }
    RkCubin cubin = {g_steal_pointer(&elf), elf_getdata(section, NULL), header.sh_link};
    return g_memdup2(&cubin, sizeof cubin);
}

void rk_cubin_free(RkCubin *cubin)
{
    if (cubin) {
        rk_debug_info_free(cubin->debug_info);
        dwarf_end(cubin->dwarf);
        rk_device_lines_free(cubin->lines);
        elf_end(cubin->elf);
        g_free(cubin);
    }
}

// Without -G a device function lies inside each kernel that calls it, so the smallest counts.
static bool find_function(const RkCubin *cubin, uint64_t address, GElf_Sym *found)
{
    *found = (GElf_Sym){.st_size = UINT64_MAX};
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(cubin->symbols, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_value &&
            address - symbol.st_value < symbol.st_size && symbol.st_size < found->st_size) {
            *found = symbol;
        }
    }
    return found->st_value != 0;
}

const char *rk_cubin_find_symbol(const RkCubin *cubin, uint64_t address)
{
    GElf_Sym symbol;
    const char *name = find_function(cubin, address, &symbol)
                           ? elf_strptr(cubin->elf, cubin->names, symbol.st_name)
                           : NULL;
    // Such a function is called $KERNEL$FUNCTION.
    const char *own = name && *name == '$' ? strchr(name + 1, '$') : NULL;
    return rk_text_intern(own ? own + 1 : name);
}

static void read_lines(RkCubin *cubin)
{
    g_autoptr(GBytes) programs = read_section(cubin->elf, ".debug_line"),
                      strings = read_section(cubin->elf, ".debug_str");
    cubin->lines = rk_device_lines_new(programs, strings);
    if (rk_elf_find_section(cubin->elf, ".debug_info")) {
        cubin->dwarf = dwarf_begin_elf(cubin->elf, DWARF_C_READ, NULL);
        cubin->debug_info = cubin->dwarf ? rk_debug_info_new(cubin->dwarf) : NULL;
    }
}

void rk_cubin_describe(RkCubin *cubin, uint64_t address, const char *function, GArray *frames)
{
    if (!cubin->lines) {
        read_lines(cubin);
    }
    size_t first = frames->len;
    RkFrame base = {function, .language = rk_text_intern("cuda")};
    if (!cubin->debug_info || !rk_debug_info_describe(cubin->debug_info, address, &base, frames)) {
        rk_device_lines_describe(cubin->lines, address, base, frames);
    }
    rk_frames_at(frames, first)->function = function;
    for (size_t i = first; i < frames->len; i++) {
        rk_frames_at(frames, i)->language = base.language;
    }
}

bool rk_cubin_is_barrier(const RkCubin *cubin, uint64_t address)
{
    GElf_Sym symbol;
    GElf_Shdr header;
    Elf_Scn *text =
        find_function(cubin, address, &symbol) ? elf_getscn(cubin->elf, symbol.st_shndx) : NULL;
    const Elf_Data *code = gelf_getshdr(text, &header) ? elf_rawdata(text, NULL) : NULL;
    uint16_t low;
    if (!code || !code->d_buf || code->d_size < sizeof low ||
        address - header.sh_addr > code->d_size - sizeof low) {
        return false;
    }
    memcpy(&low, (const char *)code->d_buf + (address - header.sh_addr), sizeof low);
    low &= OPCODE_MASK;
    return low == BAR || low == BSYNC || low == WARPSYNC || low == WARPSYNC_BY_REGISTER;
}
