#include "node/gdb/types.h"

#include "common/base/text.h"

#include <string.h>

// Regular expressions that classify a type, printed without its members. The first match counts.
#define STD "^(const )?(struct|class) std::(__\\w+::)?"
static const struct {
    const char *pattern;
    int form;
    RkLeafKind kind;
} rules[] = {
    {"^(const )?char \\[\\d+\\]$|^character(\\*\\d+)?$", RK_TYPE_CHARACTERS},
    {"^(const )?char \\*$", RK_TYPE_C_STRING},
    // gfortran's allocatable strings and polymorphic variables hold their data through pointers.
    {"^PTR TO -> \\( character\\*0|^Type __class_\\w+_a$", RK_TYPE_OTHER},
    {"^PTR TO|\\*$|^[^<]*\\((\\w+::)*\\*|\\(\\*[^<>]*$|" STD "(unique|shared|weak)_ptr<.*>$",
     RK_TYPE_POINTER},
    {"\\]$", RK_TYPE_ARRAY},
    {"\\(kind=16\\)$|^[^<]*_(int|[Ff]loat|Decimal)128|" STD "vector<bool|"
     "^(const )?(_C|c)omplex.* (int|long|short|char)$",
     RK_TYPE_OTHER},
    {STD "basic_string<char,", RK_TYPE_STRING},
    {STD "vector<", RK_TYPE_VECTOR},
    {STD "array<", RK_TYPE_STD_ARRAY},
    {STD "complex<(float|double|long double)>|^(const )?(_C|c)omplex\\b", RK_TYPE_COMPLEX,
     RK_LEAF_REAL},
    // These, and their base classes in libstdc++, hold their data in place.
    {STD
     "(pair|tuple|_Tuple_impl|_Head_base|atomic|__atomic_base|bitset|_Base_bitset|chrono::\\w+)<",
     RK_TYPE_RECORD},
    {STD, RK_TYPE_OTHER},
    {"^(const )?(struct|class|union|Type)\\b", RK_TYPE_RECORD},
    {"^[\\w ]*\\b(float|double)$|^real\\b", RK_TYPE_NUMBER, RK_LEAF_REAL},
    {"^[\\w ]*\\b(unsigned|_?[Bb]ool)\\b[\\w ]*$|^logical\\b", RK_TYPE_NUMBER, RK_LEAF_UNSIGNED},
    {"^[\\w ]*\\b(int|long|short|char|wchar_t|char\\d+_t)$|^(const )?enum\\b|^integer\\b",
     RK_TYPE_NUMBER, RK_LEAF_SIGNED},
};

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static char *remove_all(const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    return g_regex_replace_literal(regex, text, -1, 0, "", 0, NULL);
}

// Reads "(0:11,3)". Returns false if a bound is unknown, as in an array that is not allocated.
static bool read_bounds(const char *text, RkType *type)
{
    for (char *at = (char *)text; *at != ')' && type->n_axes < RK_MAX_DIMENSIONS;) {
        int64_t lower = 1, upper = g_ascii_strtoll(at + 1, &at, 10);
        if (*at == ':' && g_ascii_isdigit(at[-1])) {
            lower = upper;
            upper = g_ascii_strtoll(at + 1, &at, 10);
        }
        if (!g_ascii_isdigit(at[-1]) || !*at || !strchr(",)", *at)) {
            return false;
        }
        type->axes[type->n_axes++] = (RkAxis){MAX(upper - lower + 1, 0), lower};
    }
    return true;
}

static void refine_c_type(RkType *type, const char *printed, const char *text)
{
    type->is_reference = matches("&\\s*$", printed);
    type->is_union = matches("^(const )?union\\b", text);
    type->has_bases = matches("^[^\\n{]* : ", printed);
    if (matches("^(const )?enum\\b", text) && type->form == RK_TYPE_NUMBER &&
        !matches("= -|: (signed |long |short )*(char|short|int|long) \\{", printed)) {
        type->kind = RK_LEAF_UNSIGNED;
    }
    if (type->form == RK_TYPE_RECORD && matches("^[^\\n]*\\n *<incomplete type>", printed)) {
        type->form = RK_TYPE_INCOMPLETE;
    }
    if (type->form == RK_TYPE_ARRAY || type->form == RK_TYPE_CHARACTERS) {
        const char *first = strrchr(text, '[');
        while (first && first > text && first[-1] == ']') {
            first = memrchr(text, '[', first - text);
        }
        type->n_axes = 1;
        type->axes[0].count = first ? g_ascii_strtoll(first + 1, NULL, 10) : 0;
        type->form = first && g_ascii_isdigit(first[1]) ? type->form : RK_TYPE_OTHER;
    }
}

RkType rk_type_parse(const char *printed, bool is_fortran)
{
    g_autofree char *text = remove_all(
        printed,
        is_fortran
            ? "^type = |\\n.*End Type \\w*|, allocatable|\\s+$"
            : "^type = |@\\w+ |\\bvolatile | ?(: [^{]*)?\\{.*\\}|( const| restrict| ?&)*\\s*$");
    RkType type = {.printed = printed, .name = rk_text_intern(text)};
    if (matches("^type = (const )?@(?!register)", printed)) {
        const char *at = strchr(printed, '@');
        type.space = rk_text_intern_printf("%.*s", (int)strcspn(at, " "), at);
    }
    const char *bounds = is_fortran ? g_strrstr(text, " (") : NULL;
    if (bounds && !g_str_has_prefix(text, "PTR TO")) {
        type.form = read_bounds(bounds + 1, &type) ? RK_TYPE_ARRAY : RK_TYPE_UNBOUNDED;
        type.is_allocatable = matches(", allocatable \\([^\\n]*\\s*$", printed);
        return type;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (matches(rules[i].pattern, text)) {
            type.form = rules[i].form;
            type.kind = rules[i].kind;
            break;
        }
    }
    type.is_fortran_scalar =
        type.form == RK_TYPE_POINTER &&
        matches("^PTR TO -> \\( (Type (?!c_|__)\\w+|\\w+\\(kind=\\d+\\)|character(\\*\\d+)?) \\)$",
                text);
    if (!is_fortran) {
        refine_c_type(&type, printed, text);
    }
    return type;
}

// A record in the output of `ptype/o` whose closing brace is yet to come.
typedef struct {
    uint32_t first_bit;
    bool has_member;
    RkBitField member;
} OpenRecord;

// Reads "/*      4: 1   |       4 */". A member of a union has no offset, and is at its start.
static uint32_t read_offset_bits(const char *line, uint32_t union_first_bit)
{
    if (!matches("^/\\* *\\d[^*|]*\\|", line)) {
        return union_first_bit;
    }
    char *end;
    uint64_t bytes = g_ascii_strtoull(line + strlen("/*"), &end, 0);
    return bytes * 8 + (*end == ':' ? g_ascii_strtoull(end + 1, NULL, 0) : 0);
}

bool rk_type_find_member(const char *layout, const char *name, RkBitField *field)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *declares = g_strdup_printf("[ *&]%s(\\[.*| : \\d+)?;$", escaped);
    g_autoptr(GArray) open = g_array_new(false, true, sizeof(OpenRecord));
    g_array_set_size(open, 1);
    g_auto(GStrv) lines = g_strsplit(layout, "\n", -1);
    for (size_t i = 1; lines[0] && lines[i]; i++) {
        OpenRecord *record = &g_array_index(open, OpenRecord, open->len - 1);
        uint32_t first_bit = read_offset_bits(lines[i], record->first_bit);
        if (g_str_has_suffix(lines[i], "{")) {
            g_array_append_vals(open, &(OpenRecord){first_bit}, 1);
            continue;
        }
        if (open->len > 1 && matches("^ *\\}", lines[i])) {
            // The members of an unnamed record belong to the record around it.
            if (record->has_member && matches("^ *\\};", lines[i])) {
                record[-1].has_member = true;
                record[-1].member = record->member;
            }
            record--;
            g_array_set_size(open, open->len - 1);
        }
        if (matches(declares, lines[i])) {
            const char *width = g_strrstr(lines[i], " : ");
            record->has_member = true;
            record->member = (RkBitField){
                first_bit, width ? g_ascii_strtoull(width + strlen(" : "), NULL, 10) : 0};
        }
    }
    *field = g_array_index(open, OpenRecord, 0).member;
    return g_array_index(open, OpenRecord, 0).has_member;
}
