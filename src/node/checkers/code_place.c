#include "node/checkers/code_place.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"

static const RkUnit *find_unit(const RkBinary *binary, Dwarf_Die *function)
{
    RK_FOREACH_VALUE (const RkUnit, unit, binary->units) {
        if (unit->functions.cu == function->cu) {
            return unit;
        }
    }
    return NULL;
}

bool rk_code_place_find(RkBinary *binary, uint64_t pc, RkCodePlace *place)
{
    *place = (RkCodePlace){0};
    if (!binary->debug_info ||
        !rk_debug_info_find_function(binary->debug_info, pc, &place->function) ||
        !(place->unit = find_unit(binary, &place->function))) {
        return false;
    }
    Dwarf_Die unit_die = place->unit->die;
    Dwarf_Line *line = dwarf_getsrc_die(&unit_die, pc);
    place->file = dwarf_linesrc(line, NULL, NULL);
    if (!place->file || dwarf_lineno(line, &place->line) != 0) {
        return false;
    }
    const char *path = rk_unit_resolve(place->unit, place->file);
    return !rk_file_hangs(path) && !rk_binary_is_older(binary, path) &&
           g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
           g_file_get_contents(path, &place->source, NULL, NULL);
}

void rk_code_place_clear(RkCodePlace *place)
{
    g_clear_pointer(&place->source, g_free);
}
