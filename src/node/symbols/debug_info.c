#include "node/symbols/debug_info.h"

#include "common/base/text.h"
#include "node/symbols/names.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NESTING = 256,
};

typedef struct {
    uint64_t start, end;
    Dwarf_Die die;
} Span;

struct RkDebugInfo {
    GArray *units;         // Span. Our own index, since Clang writes no .debug_aranges.
    GHashTable *functions; // From a unit to the spans of its functions, made on first use.
    const char *lost_file;
};

static void add_spans(GArray *spans, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        // The linker moves the code that it discards to address 0.
        if (start > 1) {
            Span span = {start, end, *die};
            g_array_append_val(spans, span);
        }
    }
}

static bool find_span(const GArray *spans, uint64_t address, Dwarf_Die *die)
{
    const Span *best = NULL;
    for (size_t i = 0; i < spans->len; i++) {
        const Span *span = &g_array_index(spans, Span, i);
        if (span->start <= address && address < span->end && (!best || span->start > best->start)) {
            best = span;
        }
    }
    if (best) {
        *die = best->die;
    }
    return best != NULL;
}

// Functions nest in namespaces, modules, classes and, for Fortran and OpenMP, in each other.
static void index_functions(Dwarf_Die *parent, GArray *spans, int depth)
{
    Dwarf_Die die;
    for (int more = dwarf_child(parent, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram) {
            add_spans(spans, &die);
        }
        if (depth < MAX_NESTING &&
            (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
             tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
             tag == DW_TAG_structure_type || tag == DW_TAG_union_type)) {
            index_functions(&die, spans, depth + 1);
        }
    }
}

RkDebugInfo *rk_debug_info_new(Dwarf *dwarf)
{
    RkDebugInfo *info = g_new0(RkDebugInfo, 1);
    info->units = g_array_new(false, false, sizeof(Span));
    info->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    const Elf64_Ehdr *header = elf64_getehdr(dwarf_getelf(dwarf));
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        if (die.addr && dwarf_tag(&die) != DW_TAG_partial_unit) {
            size_t first = info->units->len;
            add_spans(info->units, &die);
            // A cubin's unit does not list its addresses.
            if (first == info->units->len && header && header->e_machine == EM_CUDA) {
                index_functions(&die, info->units, 0);
            }
            for (size_t i = first; i < info->units->len; i++) {
                g_array_index(info->units, Span, i).die = die;
            }
        }
    }
    return info;
}

void rk_debug_info_free(RkDebugInfo *info)
{
    if (info) {
        g_array_unref(info->units);
        g_hash_table_unref(info->functions);
        g_free(info);
    }
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool find_function(RkDebugInfo *info, Dwarf_Die *unit, uint64_t address, Dwarf_Die *function)
{
    GArray *spans = g_hash_table_lookup(info->functions, unit->addr);
    if (!spans) {
        spans = g_array_new(false, false, sizeof(Span));
        g_hash_table_insert(info->functions, unit->addr, spans);
        Dwarf_Die split = {0}; // With -gsplit-dwarf the functions are in a .dwo file.
        uint8_t type = 0;
        dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
        if (type == DW_UT_skeleton && !split.addr && !info->lost_file) {
            const char *name = text_attribute(unit, DW_AT_dwo_name);
            info->lost_file = name ? name : text_attribute(unit, DW_AT_GNU_dwo_name);
        }
        index_functions(split.addr ? &split : unit, spans, 0);
    }
    return find_span(spans, address, function);
}

// Moves @scope to the call inlined into it that holds @address, if there is one.
static bool enter_inlined_call(Dwarf_Die *scope, uint64_t address, int depth)
{
    Dwarf_Die die;
    for (int more = dwarf_child(scope, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        Dwarf_Die inner = die;
        // A block need not have addresses of its own.
        if (tag == DW_TAG_inlined_subroutine ? dwarf_haspc(&die, address) > 0
                                             : tag == DW_TAG_lexical_block && depth < MAX_NESTING &&
                                                   enter_inlined_call(&inner, address, depth + 1)) {
            *scope = inner;
            return true;
        }
    }
    return false;
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

Dwarf_Die rk_debug_info_find_declaration(Dwarf_Die function)
{
    Dwarf_Attribute link;
    for (int hops = 0; hops < MAX_NESTING; hops++) {
        if ((!dwarf_attr(&function, DW_AT_abstract_origin, &link) &&
             !dwarf_attr(&function, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &function)) {
            break;
        }
    }
    return function;
}

static const char *language_of(Dwarf_Die *declaration)
{
    Dwarf_Die unit;
    switch (dwarf_diecu(declaration, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1) {
    case DW_LANG_C89:
    case DW_LANG_C:
    case DW_LANG_C99:
    case DW_LANG_C11:
        return rk_text_intern("c");
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
        return rk_text_intern("c++");
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
        return rk_text_intern("fortran");
    default:
        return NULL;
    }
}

// Prefixes @name with the namespaces, classes, functions or module around @declaration.
static void qualify(Dwarf_Die *declaration, GString *name, bool is_cxx, int depth)
{
    Dwarf_Die *scopes = NULL;
    int count = dwarf_getscopes_die(declaration, &scopes);
    for (int i = 1; i < count - 1; i++) {
        int tag = dwarf_tag(&scopes[i]);
        const char *scope = dwarf_diename(&scopes[i]);
        if (!scope && is_cxx && tag != DW_TAG_lexical_block) {
            scope = tag == DW_TAG_namespace ? "(anonymous namespace)" : "{lambda}";
        }
        if (scope && (is_cxx || tag == DW_TAG_module)) {
            g_string_prepend(g_string_prepend(name, "::"), scope);
        }
        // A lambda stands in its function's definition, which stands outside all namespaces.
        if (is_cxx && tag == DW_TAG_subprogram && depth < MAX_NESTING) {
            Dwarf_Die outer = rk_debug_info_find_declaration(scopes[i]);
            qualify(&outer, name, is_cxx, depth + 1);
            break;
        }
    }
    free(scopes);
}

// An OpenMP region is named after its procedure's symbol, as in __heat_MOD_relax._omp_fn.0, and
// stands inside that procedure.
static const char *name_fortran_region(Dwarf_Die *declaration, const char *symbol)
{
    Dwarf_Die *scopes = NULL;
    int count = dwarf_getscopes_die(declaration, &scopes);
    g_autoptr(GString) name = NULL;
    for (int i = 1; !name && i < count; i++) {
        Dwarf_Die host = rk_debug_info_find_declaration(scopes[i]);
        const char *written = dwarf_diename(&host);
        if (dwarf_tag(&host) == DW_TAG_subprogram && written && !strstr(written, RK_REGION_MARK)) {
            name = g_string_append(g_string_new(written), strstr(symbol, RK_REGION_MARK));
            qualify(&host, name, false, 0);
        }
    }
    free(scopes);
    const char *language;
    return name ? rk_text_intern(name->str) : rk_name_from_symbol(symbol, true, &language);
}

static void name_frame(Dwarf_Die *function, RkFrame *frame)
{
    Dwarf_Die declaration = rk_debug_info_find_declaration(*function);
    const char *language = language_of(&declaration);
    language = language ? language : language_of(function);
    const char *name = text_attribute(function, DW_AT_name);
    const char *symbol = text_attribute(function, DW_AT_linkage_name);
    bool is_cxx = g_strcmp0(language, "c++") == 0, is_fortran = g_strcmp0(language, "fortran") == 0;
    bool has_cxx_symbol = g_strcmp0(frame->language, "c++") == 0;

    if (symbol && g_str_has_prefix(symbol, "_Z")) {
        frame->function = rk_name_from_symbol(symbol, false, &frame->language);
    } else if (!name || has_cxx_symbol || (name[0] == '_' && frame->function && !is_fortran)) {
        // The symbol says more; and glibc's DWARF has its internal aliases, such as __GI___poll.
    } else if (is_fortran && strstr(name, RK_REGION_MARK)) {
        frame->function = name_fortran_region(&declaration, name);
    } else if (is_cxx || is_fortran) {
        g_autoptr(GString) qualified = g_string_new(name);
        qualify(&declaration, qualified, is_cxx, 0);
        frame->function = rk_text_intern(qualified->str);
    } else {
        frame->function = rk_text_intern(name);
    }
    frame->language = language ? language : frame->language;
}

static void set_line(RkFrame *frame, Dwarf_Die *unit, const char *file, uint32_t line)
{
    if (!file || !line) {
        return;
    }
    const char *folder = text_attribute(unit, DW_AT_comp_dir);
    bool is_rooted = folder && g_path_is_absolute(folder);
    g_autofree char *path = is_rooted || g_path_is_absolute(file)
                                ? g_canonicalize_filename(file, is_rooted ? folder : NULL)
                                : g_strdup(file);
    frame->file = rk_text_intern(path);
    frame->line = line;
}

static void set_call_line(RkFrame *caller, Dwarf_Die *unit, Dwarf_Die *call)
{
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(unit, &files, NULL) == 0) {
        const char *file =
            dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), NULL, NULL);
        set_line(caller, unit, file, number_attribute(call, DW_AT_call_line));
    }
}

bool rk_debug_info_describe(RkDebugInfo *info, uint64_t address, const RkFrame *base,
                            GArray *frames)
{
    Dwarf_Die unit, scope;
    if (!find_span(info->units, address, &unit)) {
        return false;
    }
    RkFrame frame = *base;
    if (find_function(info, &unit, address, &scope)) {
        name_frame(&scope, &frame);
        for (int depth = 0; depth < MAX_NESTING && enter_inlined_call(&scope, address, 0);
             depth++) {
            set_call_line(&frame, &unit, &scope);
            g_array_append_val(frames, frame);
            frame = (RkFrame){.module = base->module, .inlined = true};
            name_frame(&scope, &frame);
        }
    }
    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    int line;
    if (row && dwarf_lineno(row, &line) == 0) {
        set_line(&frame, &unit, dwarf_linesrc(row, NULL, NULL), line);
    }
    g_array_append_val(frames, frame);
    return true;
}

// dwarf_decl_file() of elfutils 0.188 takes index 0 for none; in DWARF 5 it is the unit's own file.
const char *rk_debug_info_declaring_file(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0) {
        return NULL;
    }
    return dwarf_filesrc(files, index, NULL, NULL);
}

// GCC gives a lambda no place of declaration. Its type may have one, or the function around that.
static Dwarf_Die find_declared(Dwarf_Die function)
{
    Dwarf_Die declaration = rk_debug_info_find_declaration(function), *scopes = NULL;
    int count = dwarf_hasattr_integrate(&function, DW_AT_decl_line)
                    ? 0
                    : dwarf_getscopes_die(&declaration, &scopes);
    for (int i = count; i-- > 0;) {
        function = dwarf_hasattr_integrate(&scopes[i], DW_AT_decl_line) ? scopes[i] : function;
    }
    free(scopes);
    return function;
}

void rk_debug_info_mend_line(RkDebugInfo *info, uint64_t address, RkFrame *frame)
{
    Dwarf_Die unit, scope;
    Dwarf_Lines *rows;
    size_t n_rows = 0;
    if (!find_span(info->units, address, &unit) || !find_function(info, &unit, address, &scope)) {
        return;
    }
    for (int depth = 0; depth < MAX_NESTING && enter_inlined_call(&scope, address, 0); depth++) {
    }
    Dwarf_Die declared = find_declared(scope);
    const char *own = rk_debug_info_declaring_file(&declared), *name = dwarf_diename(&scope);
    const Dwarf_Line *last = dwarf_getsrc_die(&unit, address);
    int first = 0;
    dwarf_decl_line(&declared, &first);
    if (!own || !name || !last || !strstr(frame->function, name) ||
        (g_str_equal(rk_text_basename(own), rk_text_basename(frame->file)) &&
         (int)frame->line >= first)) {
        return;
    }
    dwarf_getsrclines(&unit, &rows, &n_rows);
    for (bool has_begun = false; n_rows-- > 0;) {
        Dwarf_Line *row = dwarf_onesrcline(rows, n_rows);
        int line;
        if ((has_begun |= row == last) && g_strcmp0(dwarf_linesrc(row, NULL, NULL), own) == 0 &&
            dwarf_lineno(row, &line) == 0 && line >= MAX(first, 1)) {
            set_line(frame, &unit, own, line);
            return;
        }
    }
}

bool rk_debug_info_find_function(RkDebugInfo *info, uint64_t address, Dwarf_Die *function)
{
    Dwarf_Die unit;
    return find_span(info->units, address, &unit) && find_function(info, &unit, address, function);
}

uint64_t rk_debug_info_rewind_inlined(RkDebugInfo *info, uint64_t address, uint32_t line)
{
    Dwarf_Die scope;
    uint64_t last = address - 1;
    bool is_inside = rk_debug_info_find_function(info, last, &scope);
    for (int depth = 0; is_inside && depth < MAX_NESTING; depth++) {
        is_inside = enter_inlined_call(&scope, last, 0);
        if (is_inside && number_attribute(&scope, DW_AT_call_line) == line) {
            Dwarf_Addr base, start, end;
            for (ptrdiff_t at = 0; (at = dwarf_ranges(&scope, at, &base, &start, &end)) > 0;) {
                address = start < end ? MIN(address, start) : address;
            }
            return rk_debug_info_rewind_inlined(info, address, line);
        }
    }
    return address;
}

static Dwarf_Addr address_of_row(Dwarf_Lines *rows, size_t index)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
    return address;
}

// Returns the index of the first row that is at @address or after it.
static size_t find_first_row(Dwarf_Lines *rows, size_t n_rows, uint64_t address)
{
    size_t first = 0;
    for (size_t beyond = n_rows; first < beyond;) {
        size_t middle = first + (beyond - first) / 2;
        bool is_before = address_of_row(rows, middle) < address;
        first = is_before ? middle + 1 : first;
        beyond = is_before ? beyond : middle;
    }
    return first;
}

bool rk_debug_info_begins_statement(RkDebugInfo *info, uint64_t address)
{
    Dwarf_Die unit;
    Dwarf_Lines *rows;
    size_t n_rows;
    if (!find_span(info->units, address, &unit) || dwarf_getsrclines(&unit, &rows, &n_rows) != 0) {
        return false;
    }
    bool begins = false;
    for (size_t i = find_first_row(rows, n_rows, address);
         !begins && i < n_rows && address_of_row(rows, i) == address; i++) {
        int line = 0;
        dwarf_lineno(dwarf_onesrcline(rows, i), &line);
        dwarf_linebeginstatement(dwarf_onesrcline(rows, i), &begins);
        begins &= line > 0;
    }
    return begins;
}

// Clang marks the row that ends the prologue. With GCC it is the function's second. Not with
// dwarf_entry_breakpoints(), which takes the lowest address for the entry, even of a cold part.
uint64_t rk_debug_info_skip_prologue(Dwarf_Die *unit, uint64_t entry, uint64_t end)
{
    Dwarf_Lines *rows;
    size_t n_rows;
    if (dwarf_getsrclines(unit, &rows, &n_rows) != 0) {
        return entry;
    }
    size_t first = find_first_row(rows, n_rows, entry);
    uint64_t body = entry;
    bool is_marked = false;
    for (size_t i = first, count = 0; !is_marked && i < n_rows && address_of_row(rows, i) < end;
         i++) {
        bool ends_sequence = false;
        dwarf_lineendsequence(dwarf_onesrcline(rows, i), &ends_sequence);
        dwarf_lineprologueend(dwarf_onesrcline(rows, i), &is_marked);
        if (is_marked || (!ends_sequence && ++count == 2)) {
            body = address_of_row(rows, i);
        }
    }
    return body;
}

bool rk_debug_info_find_prologue(RkDebugInfo *info, uint64_t address, uint64_t *entry,
                                 uint64_t *body)
{
    Dwarf_Die unit, function;
    Dwarf_Addr base, end;
    if (!find_span(info->units, address, &unit) ||
        !find_function(info, &unit, address, &function) ||
        dwarf_ranges(&function, 0, &base, entry, &end) <= 0) {
        return false;
    }
    *body = rk_debug_info_skip_prologue(&unit, *entry, end);
    return true;
}

const char *rk_debug_info_lost_file(const RkDebugInfo *info)
{
    return info->lost_file;
}
