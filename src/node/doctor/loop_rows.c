#include "node/doctor/loop_rows.h"

#include "common/base/scoped.h"
#include "node/symbols/names.h"
#include "node/symbols/scope.h"

#include <dwarf.h>
#include <string.h>

enum {
    X86_NOP = 0x90,
};

// The label at an inner loop's exit, after which the outer counter is stepped.
static bool begins_with_nop(const RkBinary *binary, uint64_t address)
{
    Dwarf_Addr bias;
    GElf_Ehdr header;
    Elf *elf = dwfl_module_getelf(binary->module, &bias);
    Elf_Scn *section = dwfl_module_address_section(binary->module, &address, &bias);
    const Elf_Data *code = section ? elf_rawdata(section, NULL) : NULL;
    return code && code->d_buf && address < code->d_size && gelf_getehdr(elf, &header) &&
           header.e_machine == EM_X86_64 && ((const uint8_t *)code->d_buf)[address] == X86_NOP;
}

static bool has_discriminator(Dwarf_Die *region, uint64_t address)
{
    Dwarf_Die unit;
    unsigned discriminator = 0;
    Dwarf_Line *row =
        dwarf_diecu(region, &unit, NULL, NULL) ? dwarf_getsrc_die(&unit, address) : NULL;
    return row && dwarf_linediscriminator(row, &discriminator) == 0 && discriminator != 0;
}

// The counter of a shared loop has a block of its own, which begins with the sharing out.
static bool begins_loop(Dwarf_Die *region, uint64_t address)
{
    Dwarf_Die block, counter;
    for (int more = dwarf_child(region, &block); more == 0;
         more = dwarf_siblingof(&block, &block)) {
        Dwarf_Addr base, start, end;
        if (dwarf_tag(&block) == DW_TAG_lexical_block && dwarf_child(&block, &counter) == 0 &&
            dwarf_diename(&counter) && dwarf_ranges(&block, 0, &base, &start, &end) > 0 &&
            start == address) {
            return true;
        }
    }
    return false;
}

uint64_t rk_loop_rows_find_statement(const RkBinary *binary, const GArray *rows, uint64_t first)
{
    Dwarf_Die region;
    if (!rk_debug_info_find_function(binary->debug_info, first, &region) ||
        !rk_scope_is_fortran(&region) || !dwarf_diename(&region) ||
        !strstr(dwarf_diename(&region), RK_REGION_MARK)) {
        return first;
    }
    // After the sharing out, a discriminator marks the line's code inside the loop.
    bool shares_out = begins_loop(&region, first) && !has_discriminator(&region, first);
    if (!shares_out && !begins_with_nop(binary, first)) {
        return first;
    }
    RK_FOREACH_VALUE (const uint64_t, row, rows) {
        if (*row > first && dwarf_haspc(&region, *row) > 0 && !begins_with_nop(binary, *row) &&
            (!shares_out || has_discriminator(&region, *row))) {
            return *row;
        }
    }
    return first;
}
