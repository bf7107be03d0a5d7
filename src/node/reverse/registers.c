#include "node/reverse/registers.h"

#include "common/base/scoped.h"

#include <cpuid.h>
#include <dlfcn.h>
#include <string.h>
#include <sys/ptrace.h>

#define GENERAL(name) offsetof(RkUserRegisters, name)
#define LEGACY(name) offsetof(struct user_fpregs_struct, name)

// The parts of XSAVE's layout.
enum {
    NOT_IN_XSAVE = -1,
    PART_X87,
    PART_SSE,
    PART_AVX,
    PART_MASKS = 5,
    PART_ZMM_HIGH,
    PART_ZMM_REST,
};

enum {
    XSAVE_ENABLED = 464, // Where ptrace puts the set of parts that the processor has.
    XSAVE_IN_USE = 512,
};

typedef struct {
    size_t size;
    int part;
    size_t offset;
    size_t stored_size; // If it is less than the size.
} Place;

static const char vector_types[] =
    "<vector id='v4f' type='ieee_single' count='4'/><vector id='v2d' type='ieee_double' count='2'/>"
    "<vector id='v16' type='int8' count='16'/><vector id='v8' type='int16' count='8'/>"
    "<vector id='v4' type='int32' count='4'/><vector id='v2' type='int64' count='2'/>"
    "<vector id='v2ui128' type='uint128' count='2'/>"
    "<union id='vec128'><field name='v4_float' type='v4f'/><field name='v2_double' type='v2d'/>"
    "<field name='v16_int8' type='v16'/><field name='v8_int16' type='v8'/>"
    "<field name='v4_int32' type='v4'/><field name='v2_int64' type='v2'/>"
    "<field name='uint128' type='uint128'/></union>";

static void begin_feature(RkRegisterSet *set, const char *name)
{
    g_string_append_printf(set->description, "%s<feature name='org.gnu.gdb.i386.%s'>%s",
                           set->places->len > 0 ? "</feature>" : "", name, vector_types);
}

static void add(RkRegisterSet *set, const char *name, const char *type, Place place)
{
    g_string_append_printf(set->description, "<reg name='%s' bitsize='%zu' type='%s'/>", name,
                           place.size * 8, type);
    place.stored_size = place.stored_size ? place.stored_size : place.size;
    g_array_append_val(set->places, place);
}

typedef struct {
    const char *prefix, *suffix;
    size_t first, count, stride;
} Series;

static void add_series(RkRegisterSet *set, Series series, const char *type, Place place)
{
    for (size_t i = 0; i < series.count; i++, place.offset += series.stride) {
        g_autofree char *name =
            g_strdup_printf("%s%zu%s", series.prefix, series.first + i, series.suffix);
        add(set, name, type, place);
    }
}

static void add_core(RkRegisterSet *set)
{
    static const struct {
        const char *name, *type;
        Place place;
    } registers[] = {
#define R(name, type, size)                                                                        \
    {                                                                                              \
#name, type,                                                                               \
        {                                                                                          \
            size, NOT_IN_XSAVE, GENERAL(name)                                                      \
        }                                                                                          \
    }
#define Q(name) R(name, "int64", 8)
#define D(name) R(name, "int32", 4)
        Q(rax),
        Q(rbx),
        Q(rcx),
        Q(rdx),
        Q(rsi),
        Q(rdi),
        R(rbp, "data_ptr", 8),
        R(rsp, "data_ptr", 8),
        Q(r8),
        Q(r9),
        Q(r10),
        Q(r11),
        Q(r12),
        Q(r13),
        Q(r14),
        Q(r15),
        R(rip, "code_ptr", 8),
        D(eflags),
        D(cs),
        D(ss),
        D(ds),
        D(es),
        D(fs),
        D(gs),
#undef D
#undef Q
#undef R
        {"fctrl", "int", {4, PART_X87, LEGACY(cwd), 2}},
        {"fstat", "int", {4, PART_X87, LEGACY(swd), 2}},
        {"ftag", "int", {4, PART_X87, LEGACY(ftw), 1}},
        {"fiseg", "int", {4, PART_X87, LEGACY(rip) + 4}},
        {"fioff", "int", {4, PART_X87, LEGACY(rip)}},
        {"foseg", "int", {4, PART_X87, LEGACY(rdp) + 4}},
        {"fooff", "int", {4, PART_X87, LEGACY(rdp)}},
        {"fop", "int", {4, PART_X87, LEGACY(fop), 2}},
    };
    begin_feature(set, "core");
    for (size_t i = 0; i < G_N_ELEMENTS(registers); i++) {
        if (g_str_equal(registers[i].name, "fctrl")) {
            add_series(set, (Series){"st", "", 0, 8, 16}, "i387_ext",
                       (Place){10, PART_X87, LEGACY(st_space)});
        }
        add(set, registers[i].name, registers[i].type, registers[i].place);
    }
}

static size_t find_part(int part)
{
    unsigned size = 0, offset = 0, unused[2];
    __get_cpuid_count(0xd, part, &size, &offset, &unused[0], &unused[1]);
    return offset;
}

static void add_avx512(RkRegisterSet *set)
{
    size_t rest = find_part(PART_ZMM_REST);
    begin_feature(set, "avx512");
    add_series(set, (Series){"xmm", "", 16, 16, 64}, "vec128", (Place){16, PART_ZMM_REST, rest});
    add_series(set, (Series){"ymm", "h", 16, 16, 64}, "uint128",
               (Place){16, PART_ZMM_REST, rest + 16});
    add_series(set, (Series){"k", "", 0, 8, 8}, "uint64",
               (Place){8, PART_MASKS, find_part(PART_MASKS)});
    add_series(set, (Series){"zmm", "h", 0, 16, 32}, "v2ui128",
               (Place){32, PART_ZMM_HIGH, find_part(PART_ZMM_HIGH)});
    add_series(set, (Series){"zmm", "h", 16, 16, 64}, "v2ui128",
               (Place){32, PART_ZMM_REST, rest + 32});
}

RkRegisterSet rk_register_set_new(void)
{
    RkRegisterSet set = {
        g_string_new("<target><architecture>i386:x86-64</architecture><osabi>GNU/Linux</osabi>"),
        g_array_new(false, false, sizeof(Place))};
    add_core(&set);
    begin_feature(&set, "sse");
    add_series(&set, (Series){"xmm", "", 0, 16, 16}, "vec128",
               (Place){16, PART_SSE, LEGACY(xmm_space)});
    add(&set, "mxcsr", "int", (Place){4, PART_SSE, LEGACY(mxcsr)});
    begin_feature(&set, "linux");
    add(&set, "orig_rax", "int", (Place){8, NOT_IN_XSAVE, GENERAL(orig_rax)});
    begin_feature(&set, "segments");
    add(&set, "fs_base", "int", (Place){8, NOT_IN_XSAVE, GENERAL(fs_base)});
    add(&set, "gs_base", "int", (Place){8, NOT_IN_XSAVE, GENERAL(gs_base)});
    if (__builtin_cpu_supports("avx")) {
        begin_feature(&set, "avx");
        add_series(&set, (Series){"ymm", "h", 0, 16, 16}, "uint128",
                   (Place){16, PART_AVX, find_part(PART_AVX)});
    }
    if (__builtin_cpu_supports("avx512f")) {
        add_avx512(&set);
    }
    g_string_append(set.description, "</feature></target>");
    return set;
}

void rk_register_set_clear(RkRegisterSet *set)
{
    g_string_free(set->description, true);
    g_array_unref(set->places);
}

// XSAVE has one bit for each x87 register that is in use, and gdb two that are 3 if it is not.
static bool is_tag(const Place *place)
{
    return place->part == PART_X87 && place->offset == LEGACY(ftw);
}

GByteArray *rk_register_set_read(const RkRegisterSet *set, pid_t tid)
{
    RkUserRegisters general = {0};
    ptrace(PTRACE_GETREGS, tid, NULL, &general);
    g_autoptr(GByteArray) vectors = rk_read_vectors(tid);
    GByteArray *all = g_byte_array_new();
    RK_FOREACH_VALUE (const Place, place, set->places) {
        uint8_t value[32] = {0};
        if (is_tag(place)) {
            for (size_t i = 0; i < 8; i++) {
                value[i / 4] |= vectors->data[place->offset] >> i & 1 ? 0 : 3 << i % 4 * 2;
            }
        } else if (place->part == NOT_IN_XSAVE) {
            memcpy(value, (uint8_t *)&general + place->offset, place->stored_size);
        } else if (place->offset + place->stored_size <= vectors->len) {
            memcpy(value, vectors->data + place->offset, place->stored_size);
        }
        g_byte_array_append(all, value, place->size);
    }
    return all;
}

bool rk_register_set_write(const RkRegisterSet *set, pid_t tid, size_t number,
                           const GByteArray *value)
{
    const Place *place =
        number < set->places->len ? &g_array_index(set->places, Place, number) : NULL;
    if (!place || place->size != value->len) {
        return false;
    }
    if (place->part == NOT_IN_XSAVE) {
        RkUserRegisters general = {0};
        ptrace(PTRACE_GETREGS, tid, NULL, &general);
        memcpy((uint8_t *)&general + place->offset, value->data, place->stored_size);
        return ptrace(PTRACE_SETREGS, tid, NULL, &general) == 0;
    }
    g_autoptr(GByteArray) vectors = rk_read_vectors(tid);
    if (place->offset + place->stored_size > vectors->len) {
        return false;
    }
    uint8_t used = 0;
    for (size_t i = 0; is_tag(place) && i < 8; i++) {
        used |= ((value->data[i / 4] >> i % 4 * 2 & 3) != 3) << i;
    }
    memcpy(vectors->data + place->offset, is_tag(place) ? &used : value->data, place->stored_size);
    if (vectors->len > XSAVE_IN_USE) {
        vectors->data[XSAVE_IN_USE] |= 1 << place->part & vectors->data[XSAVE_ENABLED];
    }
    return rk_write_vectors(tid, vectors);
}

// glibc describes its structures for debuggers as {bits, count, offset}. The rank has the same
// glibc as we do, unless it was linked against one of its own.
uint64_t rk_find_thread_locals(const RkCopy *copy, pid_t tid, uint64_t link_map)
{
    const uint32_t *id_field = dlsym(RTLD_DEFAULT, "_thread_db_link_map_l_tls_modid");
    RkUserRegisters general = {0};
    ptrace(PTRACE_GETREGS, tid, NULL, &general);
    uint64_t id, table, count, address;
    bool ok = id_field && rk_copy_read(copy, link_map + id_field[2], &id, sizeof id) &&
              rk_copy_read(copy, general.fs_base + 8, &table, sizeof table) &&
              rk_copy_read(copy, table - 16, &count, sizeof count) && id > 0 && id <= count &&
              rk_copy_read(copy, table + id * 16, &address, sizeof address);
    return ok && address != UINT64_MAX ? address : 0;
}
