/* conditions.c: the compiler of conditions, down to machine code, and DWARF's expressions. */
#include "fuzz.h"

#include "common/base/scoped.h"
#include "node/conditions/compiler.h"
#include "node/conditions/dwarf_machine.h"
#include "node/doctor/location_lookup.h"
#include "node/patcher/patcher.h"
#include "node/symbols/expression.h"

static const struct {
    const char *program;
    RkLocation location;
} places[] = {
    {"mixed-cpp", {"mixed.cpp", .line = 45}},    {"mixed-cpp", {"mixed.cpp", .line = 75}},
    {"mixed-cpp-O2", {"mixed.cpp", .line = 75}}, {"mixed-f90", {"mixed.f90", .line = 30}},
    {"mixed-f90", {"mixed.f90", .line = 50}},
};

// Says "1" to all: that a cast agrees with gdb's, and that a variable of the user's has one byte.
static char *ask(void *data G_GNUC_UNUSED, const char *expression G_GNUC_UNUSED)
{
    return g_strdup("1");
}

static void open_site(RkSite *site, size_t place)
{
    static RkBinaryCache *binaries;
    binaries = binaries ? binaries : rk_binary_cache_new();
    g_autofree char *path = g_strconcat(FUZZ_MADE, places[place].program, NULL);
    RkLoadedBinary loaded = {rk_binary_cache_open(binaries, path, NULL), 1 << 20};
    g_assert_nonnull(loaded.binary);
    const GArray *addresses = rk_location_look_up(loaded.binary, &places[place].location)->sites;
    g_assert_true(addresses && addresses->len > 0);
    *site = (RkSite){loaded, loaded, g_array_index(addresses, uint64_t, 0)};
    g_assert_true(rk_site_init(site));
}

static void assemble(const RkSite *site, size_t place, const RkFormula *condition)
{
    static RkPatchPlan *plans[G_N_ELEMENTS(places)];
    if (!plans[place]) {
        g_autoptr(GArray) taken = g_array_new(false, false, sizeof(RkCodeRange));
        plans[place] = rk_patch_plan_new(site->code.binary, site->address, taken);
    }
    g_autoptr(GArray) actions = g_array_new(false, false, sizeof(RkFilterAction));
    g_array_append_vals(actions, &(RkFilterAction){condition}, 1);
    G_GNUC_UNUSED g_autoptr(GBytes) code =
        plans[place]
            ? rk_patch_plan_assemble(plans[place], &(RkFilter){actions, site->cfa, 1 << 24},
                                     site->code.bias, 1 << 23, &(RkPatch){0})
            : NULL;
}

void fuzz_conditions(const char *text, size_t size)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    for (size_t place = 0; place < G_N_ELEMENTS(places); place++) {
        g_auto(RkSite) site = {0};
        open_site(&site, place);
        site.ask = size % 2 ? ask : NULL;
        RkHitPath path = {0};
        RkTerm term = rk_expression_compile(&site, valid, &path);
        if (term.kind != RK_TERM_UNKNOWN) {
            assemble(&site, place, term.value);
        }
        g_free(path.detail);
    }
}

static const RkFormula *resolve(const RkDwarfMachine *machine, const Dwarf_Op *op G_GNUC_UNUSED)
{
    return machine->site->cfa;
}

// libdw has taken the operations apart. Here each is its code and one byte, which is signed.
void fuzz_dwarf(const char *bytes, size_t size)
{
    size_t n_ops = size / 2;
    if (n_ops == 0) {
        return;
    }
    g_autofree Dwarf_Op *ops = g_new(Dwarf_Op, n_ops);
    for (size_t i = 0; i < n_ops; i++) {
        int8_t number = (int8_t)bytes[2 * i + 1];
        ops[i] = (Dwarf_Op){bytes[2 * i],
                            number == INT8_MIN ? (uint64_t)INT64_MIN : (uint64_t)number, 8, 3 * i};
    }
    g_autoptr(RkMemory) memory = rk_memory_new(0);
    rk_memory_add(memory, 0, g_bytes_new_static(bytes, size));
    RkExpressionContext context = {&(RkRegisters){.value = {1, 2}, .known = 0xff}, memory, 8};
    rk_expression_fetch(&context, ops, n_ops, &(uint64_t){0});
    g_auto(RkSite) site = {0};
    open_site(&site, 0);
    const RkFormula *formula =
        rk_dwarf_machine_run(&(RkDwarfMachine){&site, &site.code, .resolve = resolve}, ops, n_ops);
    if (formula) {
        assemble(&site, 0, formula);
    }
}
