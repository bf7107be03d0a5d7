#include "rank/replay/mpi/function.h"

#include "common/rank_interface/mpi_signatures.h"
#include "common/rank_interface/replay_log.h"
#include "rank/replay/mpi/more_calls.h"
#include "rank/replay/mpi/roles.h"

#include <ctype.h>
#include <stdio.h>

// The first entry for a name counts. Without a signature it is in mpi_signatures.h.
#define STANDARD(stem, ...) {"MPI_" #stem},
#define MORE(stem, signature) {"MPI_" #stem, signature},
#define WHOLE(name, signature) {#name, signature},
#define EXTENSION(stem, ...) {"MPIX_" #stem},
#define UNCOVERED(name) {#name, "p:uncovered"},
static const struct {
    const char *name, *signature;
} known[] = {RK_UNCOVERED_CALLS(UNCOVERED) RK_UNCOVERED_INTERNALS(UNCOVERED)
                 RK_LARGE_SIGNATURES(WHOLE) RK_C_SIGNATURES(WHOLE) RK_INTERNAL_SIGNATURES(WHOLE)
                     RK_MORE_SIGNATURES(MORE) RK_MPI_SIGNATURES(STANDARD)
                         RK_EXTENSION_CALLS(EXTENSION){"MPI_Wtime"},
             {"MPI_Wtick"}};

static const RkCall rows[RK_N_CALLS] = {RK_CALL_ROWS};

#define SPECIAL(stems, roles) {stems, roles},
static const struct {
    const char *stems, *roles;
} special_roles[] = {RK_SPECIAL_ROLES(SPECIAL)};

uint32_t rk_mpi_function_id(const char *name)
{
    return rk_log_checksum(0, name, strlen(name));
}

const char *rk_mpi_function_name(uint32_t id)
{
    static char name[RK_MPI_NAME_BYTES];
    for (size_t i = 0; i < 2 * (sizeof known / sizeof *known); i++) {
        snprintf(name, sizeof name, "%s%s", known[i / 2].name, i % 2 ? "_c" : "");
        if (rk_mpi_function_id(name) == id) {
            return name;
        }
    }
    return "MPI";
}

bool rk_mpi_function_is_among(const RkMpiFunction *function, const char *stems)
{
    const char *own = strchr(function->name, '_') + 1;
    size_t length = strlen(own) - (function->row.large && !function->row.partitions ? 2 : 0);
    for (const char *at = stems; *at; at += strcspn(at, " "), at += *at == ' ') {
        if (strcspn(at, " ") == length && strncmp(at, own, length) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_suffix(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

// Fortran's symbols are mpi_send_, pmpi_send_ and ompi_send_f.
static void find_name(RkMpiFunction *function, const char *symbol)
{
    function->is_fortran = has_suffix(symbol, "_") || has_suffix(symbol, "_f");
    if (function->is_fortran) {
        const char *stem = strchr(symbol, '_') + 1;
        snprintf(function->name, sizeof function->name, "MPI_%c%.*s", toupper(*stem),
                 (int)(strrchr(stem, '_') - stem - 1), stem + 1);
    } else {
        snprintf(function->name, sizeof function->name, "%s", symbol + (*symbol == 'P'));
    }
}

static void find_row(RkMpiFunction *function)
{
    function->row = (RkCall){.family = RK_FAMILY_OPAQUE, .large = has_suffix(function->name, "_c")};
    for (int id = 1; id < RK_N_CALLS; id++) {
        if (strcmp(rows[id].name, function->name) == 0) {
            function->row = rows[id];
        }
    }
}

static const char *find_signature(const RkMpiFunction *function)
{
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        const char *name = known[i].name;
        size_t length = strlen(name);
        if (strncmp(name, function->name, length) == 0 &&
            (!function->name[length] || strcmp(function->name + length, "_c") == 0)) {
            return known[i].signature;
        }
    }
    return NULL;
}

// Returns the entry of @list for the parameter @name, if that has a role and not only a kind.
static const char *find_entry(const char *list, const char *name)
{
    for (const char *at = list; at && *at; at += strcspn(at, " "), at += *at == ' ') {
        const char *own = strchr(at, ':') + 1;
        if (strchr("<>=.@", *at) && strcspn(own, " ") == strlen(name) &&
            strncmp(own, name, strlen(name)) == 0) {
            return at;
        }
    }
    return NULL;
}

static RkRole read_role(const RkMpiFunction *function, const char *entry)
{
    if (*entry == '@') {
        return (RkRole){'@', .callback = entry + 1};
    }
    RkRole role = {entry[0], entry[1], .factor = 1};
    if (entry[2] == '[') {
        const char *text = entry + 3;
        role.factor = isdigit(*text) ? *text++ - '0' : 1;
        char name[RK_TRACE_NAME_BYTES];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(text, "]"), text);
        role.length = strcmp(name, "dims") == 0 ? RK_LENGTH_OF_DIMENSIONS
                                                : rk_function_find(&function->base, name);
    }
    return role;
}

static bool is_in_operand(const RkFunction *base, int position)
{
    for (const RkOperand *at = base->operands; at < base->operands + base->n_operands; at++) {
        if (position == at->buffer || position == at->count || position == at->displacements ||
            position == at->type) {
            return true;
        }
    }
    return false;
}

// An operand's arguments count only on some ranks, so operands.c compares them.
static RkRole find_role_of_kind(const RkMpiFunction *function, int position)
{
    const RkParameter *parameter = &function->base.parameters[position];
    char kind = parameter->kind;
    if (kind == 'b' || is_in_operand(&function->base, position)) {
        return (RkRole){'.', kind};
    }
    if (kind == 'p' || kind == 'N') {
        const char *entry = find_entry(RK_USUAL_ROLES, parameter->name);
        return entry ? read_role(function, entry) : (RkRole){0};
    }
    if (parameter->effect || isupper(kind)) {
        bool is_read = parameter->effect == '-' || (kind == 'Q' && !function->base.new_request);
        return (RkRole){is_read ? '=' : '>', (char)tolower(kind), .factor = 1};
    }
    return (RkRole){'<', kind, .factor = 1};
}

static void find_roles(RkMpiFunction *function)
{
    const RkFunction *base = &function->base;
    const char *special = NULL;
    for (size_t i = 0; i < sizeof special_roles / sizeof *special_roles; i++) {
        if (rk_mpi_function_is_among(function, special_roles[i].stems)) {
            special = special_roles[i].roles;
        }
    }
    function->is_covered = true;
    for (int i = 1; i <= base->n_parameters; i++) {
        const char *entry = find_entry(base->signature, base->parameters[i].name);
        entry = entry ? entry : find_entry(special, base->parameters[i].name);
        RkRole *role = &function->roles[i];
        *role = entry ? read_role(function, entry) : find_role_of_kind(function, i);
        role->is_by_value =
            !base->parameters[i].effect && strchr("ilnctoqgwfh", base->parameters[i].kind) != NULL;
        function->is_covered &= role->direction != 0;
        if (role->element == 'c' && role->direction == '<' && !function->comm) {
            function->comm = i;
        }
        if (role->element == 'S' && role->direction == '>') {
            function->status = i;
        }
    }
}

static void find_directions(RkMpiFunction *function)
{
    const char *name = function->name;
    bool is_input = strcasestr(name, "recv") || strstr(name, "read") ||
                    rk_mpi_function_is_among(function, "Get Rget");
    for (int i = 0; i < function->base.n_operands; i++) {
        const char *buffer = function->base.parameters[function->base.operands[i].buffer].name;
        bool is_both = strstr(name, "replace") || strcmp(buffer, "inoutbuf") == 0;
        bool is_written = strcmp(buffer, "buf") == 0 || strcmp(buffer, "origin_addr") == 0
                              ? is_input
                              : strstr("recvbuf result_addr outbuf", buffer) != NULL;
        function->reads[i] = is_both || !is_written;
        function->writes[i] = is_both || is_written;
    }
    function->receives_message = rk_mpi_function_is_among(function, "Irecv Imrecv Recv_init");
}

RkMpiFunction *rk_mpi_function_new(const char *symbol)
{
    RkMpiFunction *function = calloc(1, sizeof *function);
    if (!function) {
        return NULL;
    }
    find_name(function, symbol);
    find_row(function);
    const char *name = function->name;
    RkFunction *base = &function->base;
    *base = (RkFunction){name, &function->row, .signature = find_signature(function)};
    rk_function_describe(base);
    if (rk_mpi_function_is_among(function, "Buffer_iflush")) {
        base->new_request = 1;
    }
    find_roles(function);
    find_directions(function);

    function->id = rk_mpi_function_id(name);
    int flag = rk_function_find(base, "flag"), destination = rk_function_find(base, "dest");
    function->flag = function->roles[flag].direction == '>' ? flag : 0;
    function->destination = destination ? destination : rk_function_find(base, "target_rank");
    function->root = rk_function_find(base, "root");
    function->has_narrow_values =
        function->is_fortran &&
        rk_mpi_function_is_among(function, "Attr_get Attr_put Keyval_create");
    bool converts = rk_function_find(base, "handle");
    function->returns_handle = converts && base->parameters[1].kind == 'i';
    function->returns_integer_handle = converts && !function->returns_handle;
    return function;
}
