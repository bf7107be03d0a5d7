#include "front_end/matching/variable_judge.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/checkers/declared_types.h"
#include "node/checkers/local_variables.h"
#include "node/checkers/written_argument.h"
#include "node/symbols/names.h"

#include <string.h>

enum {
    MAX_MISSES = 256, // Failed searches in one frame, or among the static variables of one module.
};

// Its start is an address in the module, or the negative distance from the frame's CFA.
typedef struct {
    int64_t start, size;
    const char *name;
    bool has_type;
    Dwarf_Die type;
} Variable;

typedef struct {
    RkBinary *binary;
    uint64_t pc; // 0 for the static variables.
    int n_misses;
    GArray *variables;
    RkStaticTypes *static_types;
} Scope;

/** What a call site passes as one of its arguments. All ranks ask the same. */
typedef struct {
    const char *variable; // NULL if it is not known.
    RkScalar element;
} Passed;

struct RkVariableJudge {
    RkBinaryCache *binaries;
    GHashTable *scopes;
    GHashTable *passed; // From the site, the position and the datatype, as text.
};

static guint hash_scope(gconstpointer data)
{
    const Scope *scope = data;
    return g_direct_hash(scope->binary) + (guint)scope->pc;
}

static gboolean equal_scopes(gconstpointer a, gconstpointer b)
{
    const Scope *x = a, *y = b;
    return x->binary == y->binary && x->pc == y->pc;
}

static void free_scope(gpointer data)
{
    Scope *scope = data;
    g_array_unref(scope->variables);
    g_clear_pointer(&scope->static_types, rk_static_types_free);
    g_free(scope);
}

RkVariableJudge *rk_variable_judge_new(RkBinaryCache *binaries)
{
    RkVariableJudge judge = {binaries,
                             g_hash_table_new_full(hash_scope, equal_scopes, free_scope, NULL),
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return g_memdup2(&judge, sizeof judge);
}

void rk_variable_judge_free(RkVariableJudge *judge)
{
    g_hash_table_unref(judge->scopes);
    g_hash_table_unref(judge->passed);
    g_free(judge);
}

static bool search_static(Scope *scope, int64_t address, Variable *variable)
{
    GElf_Sym symbol;
    GElf_Off offset;
    const char *name =
        dwfl_module_addrinfo(scope->binary->module, address, &offset, &symbol, NULL, NULL, NULL);
    if (!name || GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || offset >= symbol.st_size) {
        return false;
    }
    *variable = (Variable){address - (int64_t)offset, (int64_t)symbol.st_size,
                           rk_name_from_symbol(name, false, &(const char *){0})};
    scope->static_types =
        scope->static_types ? scope->static_types : rk_static_types_new(scope->binary);
    // These are gfortran's names for the storage of an EQUIVALENCE, in a routine and in a module.
    bool is_shared = g_str_has_prefix(name, "equiv.") || strstr(name, ".eq.");
    variable->has_type = rk_static_types_find(scope->static_types, variable->start, &variable->name,
                                              &variable->type) &&
                         !is_shared;
    return true;
}

static bool search_local(const Scope *scope, int64_t address, Variable *variable)
{
    RkLocalVariable local;
    if (!rk_local_variable_find_passed(scope->binary, scope->pc, -address, &local)) {
        return false;
    }
    *variable = (Variable){address - (int64_t)local.offset, (int64_t)local.size,
                           rk_text_intern(local.name), !local.is_shared, local.type};
    return true;
}

static const Variable *find_variable(RkVariableJudge *judge, const RkTraceVariableUse *use,
                                     int64_t address)
{
    Scope key = {rk_binary_cache_open(judge->binaries, use->module, NULL),
                 use->below_cfa ? use->offset : 0};
    Scope *scope = key.binary ? g_hash_table_lookup(judge->scopes, &key) : NULL;
    if (key.binary && !scope) {
        key.variables = g_array_new(false, false, sizeof(Variable));
        g_hash_table_add(judge->scopes, scope = g_memdup2(&key, sizeof key));
    }
    if (!scope) {
        return NULL;
    }
    RK_FOREACH_VALUE (const Variable, known, scope->variables) {
        if (address >= known->start && address - known->start < known->size) {
            return known;
        }
    }
    Variable found;
    if (scope->n_misses == MAX_MISSES || !(scope->pc ? search_local(scope, address, &found)
                                                     : search_static(scope, address, &found))) {
        scope->n_misses += scope->n_misses < MAX_MISSES;
        return NULL;
    }
    g_array_append_val(scope->variables, found);
    return &g_array_index(scope->variables, Variable, scope->variables->len - 1);
}

// Any variable may be sent as bytes or characters, and an array of characters may hold anything.
// Integers need only have the same size, and a complex number is two real ones. MPI lacks
// datatypes for half and quadruple precision, so programs send those as something of their size.
static bool contradicts(RkTraceRun element, int64_t bytes, const RkScalar *scalar)
{
    bool has_no_datatype = scalar->bytes == 16 || (scalar->bytes == 2 && scalar->is_real);
    if (has_no_datatype && bytes % (int64_t)scalar->bytes == 0) {
        return false;
    }
    RkBasicClass class = rk_basic_class(element.basic);
    if (!element.count || element.bytes == 1 || scalar->bytes == 1) {
        return false;
    }
    bool is_real = class == RK_CLASS_REAL || class == RK_CLASS_COMPLEX;
    return is_real != scalar->is_real ||
           element.bytes / (class == RK_CLASS_COMPLEX ? 2U : 1U) != scalar->bytes;
}

bool rk_variable_judge_objects(RkVariableJudge *judge, const RkTraceVariableUse *use,
                               RkMpiMistake *mistake)
{
    int64_t address = use->below_cfa ? -(int64_t)use->below_cfa : (int64_t)use->offset;
    const Variable *variable = find_variable(judge, use, address);
    int64_t offset = variable ? address - variable->start : 0;
    int64_t room = variable ? variable->size - offset : (int64_t)use->below_cfa;
    RkScalar scalar;
    mistake->variable = variable ? variable->name : NULL;
    if (variable && variable->has_type && rk_type_find_scalar(variable->type, offset, &scalar) &&
        contradicts(use->element, use->bytes, &scalar)) {
        mistake->problem = RK_PROBLEM_DECLARED_TYPE;
        mistake->numbers[0] = use->element.basic;
        mistake->declared_type = rk_text_intern(scalar.name);
        return true;
    }
    mistake->problem = variable ? RK_PROBLEM_VARIABLE_OVERRUN : RK_PROBLEM_FRAME_OVERRUN;
    mistake->numbers[0] = use->bytes;
    mistake->numbers[1] = variable ? offset : room;
    mistake->numbers[2] = variable ? variable->size : 0;
    return room > 0 && use->bytes > room && use->item_bytes <= room;
}

// The calling statement is in the first frame outside MPI and its bindings.
static Passed read_passed(RkVariableJudge *judge, const RkCallSite *site, const RkTraceHeapUse *use)
{
    RK_FOREACH_VALUE (const RkFrame, frame, site->frames) {
        if (frame->module && !rk_path_is_system_or_runtime(frame->module)) {
            RkBinary *binary = rk_binary_cache_open(judge->binaries, frame->module, NULL);
            RkBufferArgument argument = {site->call, use->position,
                                         rk_basic_name(use->element.basic)};
            Passed passed;
            return binary && rk_written_argument_find(binary, frame->address, &argument,
                                                      &passed.variable, &passed.element)
                       ? passed
                       : (Passed){0};
        }
    }
    return (Passed){0};
}

bool rk_variable_judge_objects_to_block(RkVariableJudge *judge, const RkTraceHeapUse *use,
                                        RkMpiMistake *mistake)
{
    const RkCallSite *site = mistake->own.site;
    g_autofree char *key =
        g_strdup_printf("%p %d %u", (const void *)site, use->position, use->element.basic);
    Passed *passed = g_hash_table_lookup(judge->passed, key);
    if (!passed) {
        Passed read = read_passed(judge, site, use);
        g_hash_table_insert(judge->passed, g_steal_pointer(&key),
                            passed = g_memdup2(&read, sizeof read));
    }
    if (!passed->variable || !contradicts(use->element, 0, &passed->element)) {
        return false;
    }
    mistake->problem = RK_PROBLEM_DECLARED_TYPE;
    mistake->numbers[0] = use->element.basic;
    mistake->variable = passed->variable;
    mistake->declared_type = rk_text_intern(passed->element.name);
    return true;
}
