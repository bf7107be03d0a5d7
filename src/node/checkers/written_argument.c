#include "node/checkers/written_argument.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/checkers/code_place.h"
#include "node/symbols/scope.h"
#include "node/symbols/statement.h"

#include <dwarf.h>
#include <string.h>

// The name is the first group that has matched.
static const char fortran_forms[] = "^(\\w+)\\s*(\\([^()%]*\\))?$";
static const char c_forms[] = "^(?|(\\w+)(?:\\s*\\+[^?]*|\\.data\\(\\))?|&\\s*(\\w+)\\[[^][]*\\])$";

static const char *find_only_call(const RkStatement *statement, const char *name)
{
    const char *text = NULL;
    int count = 0;
    RK_FOREACH_VALUE (const RkWrittenCall, call, statement->calls) {
        if (g_ascii_strcasecmp(call->callee, name) == 0) {
            text = call->text;
            count++;
        }
    }
    return count == 1 ? text : NULL;
}

// Returns "" if @call has no argument at @position.
static char *cut_argument(const char *call, int position)
{
    GString *argument = g_string_new(NULL);
    int depth = 0, at = 1;
    for (const char *c = call; *c; c++) {
        depth -= !!strchr(")]}", *c);
        if (depth == 1 && *c == ',') {
            at++;
        } else if (depth >= 1 && at == position) {
            g_string_append_c(argument, *c);
        }
        depth += !!strchr("([{", *c);
    }
    return g_strstrip(g_string_free(argument, false));
}

static char *name_variable(const char *call, int position, bool is_fortran)
{
    g_autofree char *argument = cut_argument(call, position);
    if (is_fortran) {
        g_strstrip(g_strdelimit(argument, "&", ' ')); // It continues a line.
    }
    g_autoptr(GRegex) forms =
        g_regex_new(is_fortran ? fortran_forms : c_forms, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(forms, argument, 0, &match)) {
        return NULL;
    }
    g_autofree char *name = g_match_info_fetch(match, 1);
    return is_fortran ? g_ascii_strdown(name, -1) : g_steal_pointer(&name);
}

static bool is_macro(const char *source, const char *name)
{
    g_autofree char *definition = g_strdup_printf("#\\s*define\\s+%s\\s", name);
    return g_regex_match_simple(definition, source, G_REGEX_RAW, 0);
}

// A block's variable hides an outer one only from its declaration on.
static bool find_variable(RkCodePlace *place, uint64_t pc, const char *name, RkScopeVariable *found)
{
    Dwarf_Die *function = &place->function;
    g_autoptr(GArray) inlined = rk_scope_list_inlined_calls(function, pc);
    g_autoptr(GArray) locals = rk_scope_list_variables(function, pc, inlined->len);
    *found = (RkScopeVariable){0};
    RK_FOREACH_VALUE (const RkScopeVariable, local, locals) {
        bool is_later = local->line > place->line && !rk_scope_is_fortran(function);
        *found = g_strcmp0(local->name, name) == 0 && !is_later ? *local : *found;
    }
    return found->name || rk_scope_find_global(function, pc, inlined->len, name, found);
}

static bool find_vector_element(Dwarf_Die *type, Dwarf_Die *element)
{
    const char *name = dwarf_diename(type);
    Dwarf_Die child;
    for (int more = name && g_str_has_prefix(name, "vector<") ? dwarf_child(type, &child) : 1;
         more == 0; more = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter) {
            return rk_scope_find_type(&child, element);
        }
    }
    return false;
}

// A dummy argument of Fortran's, like a generic routine's pointer, may stand for data of any type.
static bool find_element(Dwarf_Die *variable, bool is_fortran, Dwarf_Die *element)
{
    Dwarf_Die type;
    if (!rk_scope_find_type(variable, &type) ||
        (dwarf_tag(&type) == DW_TAG_reference_type && !rk_scope_find_type(&type, &type))) {
        return false;
    }
    if (is_fortran) {
        return dwarf_hasattr(&type, DW_AT_allocated) && rk_scope_find_type(&type, element);
    }
    return dwarf_tag(&type) == DW_TAG_pointer_type ? rk_scope_find_type(&type, element)
                                                   : find_vector_element(&type, element);
}

// In C, a call whose datatype is a variable is often in a routine that serves any type. And an
// optimiser may merge two calls, so that the line is another call's.
static bool is_datatype_of(const char *call, const char *datatype, RkCodePlace *place)
{
    bool is_fortran = rk_scope_is_fortran(&place->function);
    g_autofree char *named = g_strdup_printf(",[\\s&]*%s[\\s&]*,", datatype);
    return (is_fortran && g_strcmp0(place->unit->optimisation, "-O0") == 0) ||
           g_regex_match_simple(named, call, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

bool rk_written_argument_find(RkBinary *binary, uint64_t pc, const RkBufferArgument *argument,
                              const char **variable, RkScalar *element)
{
    g_auto(RkCodePlace) place = {0};
    if (!rk_code_place_find(binary, pc, &place)) {
        return false;
    }
    bool is_fortran = rk_scope_is_fortran(&place.function);
    g_auto(RkStatement) statement = rk_statement_read(place.source, place.file, place.line, true);
    const char *call = find_only_call(&statement, argument->call);
    g_autofree char *name = call ? name_variable(call, argument->position, is_fortran) : NULL;
    RkScopeVariable found;
    Dwarf_Die type;
    if (!name || !is_datatype_of(call, argument->datatype, &place) ||
        is_macro(place.source, name) || !find_variable(&place, pc, name, &found) ||
        !find_element(&found.die, is_fortran, &type) || dwarf_tag(&type) != DW_TAG_base_type) {
        return false;
    }
    *variable = rk_text_intern(name);
    return rk_type_find_scalar(type, 0, element);
}
