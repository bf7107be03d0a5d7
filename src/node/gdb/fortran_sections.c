#include "node/gdb/fortran_sections.h"

#include "common/base/scoped.h"
#include "node/gdb/value_query.h"

#include <inttypes.h>
#include <string.h>

#define NAME "[A-Za-z_]\\w*\\s*"
#define PART NAME "(?:\\((?:[^():]|(?&nested))*\\)\\s*)?"
#define MAX_SUBSCRIPT (INT64_C(1) << 44)

// Its groups are the array, the subscripts, and the components that follow.
static const char section_pattern[] = "^\\s*((?:" PART "%\\s*)*" NAME ")"
                                      "\\(((?:[^():]|(?&nested))*:(?:[^()]|(?&nested))*)\\)\\s*"
                                      "((?:%\\s*" PART ")*)$"
                                      "(?(DEFINE)(?<nested>\\((?:[^()]|(?&nested))*\\)))";

typedef struct {
    int64_t first, count, step; // The step is 0 unless it is a triplet.
} Subscript;

typedef struct {
    char **groups; // Of the pattern. The next two point into them.
    const char *array, *components;
    Subscript subscripts[RK_MAX_DIMENSIONS];
    size_t n_subscripts;
} Section;

bool rk_fortran_is_section(const RkVarObject *object)
{
    return object->source && strchr(object->source, ':') && !object->whole &&
           rk_var_object_is_fortran(object) &&
           g_regex_match_simple(section_pattern, object->source, G_REGEX_RAW, 0);
}

// Splits @text at the @separators that are outside all parentheses.
static char **split(const char *text, char separator)
{
    g_autofree char *marked = g_strdup(text);
    int depth = 0;
    for (char *at = marked; *at; at++) {
        depth += (*at == '(') - (*at == ')');
        *at = depth == 0 && *at == separator ? '\n' : *at;
    }
    return g_strsplit(marked, "\n", -1);
}

static bool is_omitted(char *text)
{
    return !text || !*g_strstrip(text);
}

static int64_t evaluate(RkValueQuery *query, const RkVarObject *object, const char *text)
{
    g_autofree char *own = rk_var_object_spell(object, text);
    int64_t value = rk_query_integer(query, own, true);
    return CLAMP(value, -MAX_SUBSCRIPT, MAX_SUBSCRIPT);
}

// @axis is NULL if the array's bounds are unknown, as when it has an assumed size.
static bool read_subscript(RkValueQuery *query, const RkVarObject *object, const char *text,
                           const RkAxis *axis, Subscript *subscript)
{
    g_auto(GStrv) parts = split(text, ':');
    if (g_strv_length(parts) < 2) {
        *subscript = (Subscript){evaluate(query, object, text), 1};
        return true;
    }
    bool lacks_first = is_omitted(parts[0]), lacks_last = is_omitted(parts[1]);
    if (!axis && (lacks_first || lacks_last)) {
        return false;
    }
    int64_t first = lacks_first ? axis->lower : evaluate(query, object, parts[0]),
            last = lacks_last ? axis->lower + axis->count - 1 : evaluate(query, object, parts[1]),
            step = is_omitted(parts[2]) ? 1 : evaluate(query, object, parts[2]);
    *subscript = (Subscript){first, step ? MAX((last - first + step) / step, 0) : 0, step};
    last = first + (subscript->count - 1) * step;
    return step &&
           (!axis || subscript->count == 0 ||
            (MIN(first, last) >= axis->lower && MAX(first, last) < axis->lower + axis->count));
}

static bool read_subscripts(const RkVarObject *object, const char *text, Section *section)
{
    RkValueQuery query = {object->inferior, .texts = g_string_chunk_new(BUFSIZ),
                          .forbids_calls = true};
    g_autofree char *array = rk_var_object_spell(object, section->array);
    RkType type = rk_type_parse(rk_query_ask(&query, "ptype/rmt", array), true);
    g_auto(GStrv) subscripts = split(text, ',');
    section->n_subscripts = g_strv_length(subscripts);
    bool has_bounds = type.form == RK_TYPE_ARRAY;
    bool ok = has_bounds
                  ? type.n_axes == section->n_subscripts
                  : type.form == RK_TYPE_UNBOUNDED && section->n_subscripts <= RK_MAX_DIMENSIONS;
    for (size_t i = 0; ok && i < section->n_subscripts; i++) {
        ok = read_subscript(&query, object, subscripts[i], has_bounds ? &type.axes[i] : NULL,
                            &section->subscripts[i]);
    }
    ok = ok && !query.failure;
    rk_schema_free(&rk_omission_schema, query.failure);
    g_string_chunk_free(query.texts);
    return ok;
}

// Returns NULL if @section is a single element.
static Subscript *find_last_triplet(Section *section)
{
    for (size_t i = section->n_subscripts; i-- > 0;) {
        if (section->subscripts[i].step) {
            return &section->subscripts[i];
        }
    }
    return NULL;
}

static RkVarObject *add_part(RkVarPool *pool, RkInferior *inferior, const Section *part,
                             GPtrArray *children)
{
    GString *name = g_string_new(NULL);
    for (size_t i = 0; i < part->n_subscripts; i++) {
        const Subscript *at = &part->subscripts[i];
        g_string_append_printf(name, "%c%" PRId64, i ? ',' : '(', at->first);
        if (at->step) {
            g_string_append_printf(name, ":%" PRId64, at->first + (at->count - 1) * at->step);
        }
        if (at->step && at->step != 1) {
            g_string_append_printf(name, ":%" PRId64, at->step);
        }
    }
    g_string_append_c(name, ')');
    char *expression = g_strconcat(part->array, name->str, part->components, NULL);
    RkVarObject *child = rk_var_pool_add(pool, inferior, expression);
    child->value = (RkValue){g_string_free(name, false), expression, .needs_path = *pool->format};
    g_ptr_array_add(children, child);
    return child;
}

// @along is the last triplet of @section. It is changed, to stand for each child in turn.
static void add_children(RkVarPool *pool, RkInferior *inferior, Section *section, Subscript *along,
                         int64_t first, GPtrArray *children)
{
    const Subscript whole = *along;
    int64_t end = MIN(whole.count, first + RK_MAX_LISTED_CHILDREN);
    g_autoptr(GPtrArray) elements = g_ptr_array_new();
    for (int64_t position = first; position < end; position++) {
        *along = (Subscript){whole.first + position * whole.step, 1};
        RkVarObject *child = add_part(pool, inferior, section, children);
        const Subscript *inner = find_last_triplet(section);
        if (inner) {
            child->value.kind = RK_VALUE_ARRAY;
            child->value.n_children = inner->count;
        } else {
            g_ptr_array_add(elements, child);
        }
    }
    if (end < whole.count) {
        *along = (Subscript){whole.first + end * whole.step, whole.count - end, whole.step};
        RkValue *rest = &add_part(pool, inferior, section, children)->value;
        g_clear_pointer(&rest->expression, g_free);
        *rest = (RkValue){rest->name, .needs_path = true, .kind = RK_VALUE_REST,
                          .n_children = along->count, .first = end};
    }
    rk_var_objects_create(elements);
    RK_FOREACH (RkVarObject, element, elements) {
        element->lacks_text |= rk_var_pool_reformats(pool, inferior);
    }
}

// Returns the last triplet, or NULL on failure. The caller frees the groups in any case.
static Subscript *read_section(const RkVarObject *object, Section *section)
{
    if (!rk_fortran_is_section(object)) {
        return NULL;
    }
    g_autoptr(GRegex) regex = g_regex_new(section_pattern, G_REGEX_RAW, 0, NULL);
    char **groups = g_regex_split(regex, object->source, 0);
    *section = (Section){groups, g_strchomp(groups[1]), groups[3] ? groups[3] : ""};
    return read_subscripts(object, groups[2], section) ? find_last_triplet(section) : NULL;
}

bool rk_fortran_section_list(RkVarPool *pool, const RkVarObject *object, int64_t first,
                             GPtrArray *children)
{
    Section section = {0};
    Subscript *along = read_section(object, &section);
    if (along) {
        add_children(pool, object->inferior, &section, along, first, children);
    }
    g_strfreev(section.groups);
    return along != NULL;
}

void rk_fortran_section_keep_open(RkVarObject *object)
{
    Section section = {0};
    const Subscript *along = read_section(object, &section);
    if (along) {
        object->value.kind = RK_VALUE_ARRAY;
        object->value.n_children = along->count;
        rk_var_object_set_text(object, "(...)");
    }
    g_strfreev(section.groups);
}
