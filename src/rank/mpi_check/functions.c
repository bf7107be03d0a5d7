#include "rank/mpi_check/functions.h"

#include "common/rank_interface/mpi_signatures.h"

#include <stdio.h>
#include <string.h>

#define SIGNATURE(stem, n, changes_state, parameters) {#stem, parameters},
static const struct {
    const char *stem, *parameters;
} signatures[] = {
    // The first two say more than the table, whose readers have no use for operators' handles.
    {"Op_create", "p:user_fn i:commute +o:op"},
    {"Op_free", "-o:op"},
    RK_MPI_SIGNATURES(SIGNATURE)};

// The first whose words are in a collective's name decides.
static const struct {
    const char *words;
    RkPattern pattern;
} patterns[] = {
    {"reduce_scatter", RK_PATTERN_REDUCE_SCATTER},
    {"allreduce", RK_PATTERN_ALL_REDUCE},
    {"reduce", RK_PATTERN_REDUCE},
    {"exscan", RK_PATTERN_EXCLUSIVE_SCAN},
    {"scan", RK_PATTERN_ALL_REDUCE},
    {"allgather", RK_PATTERN_ALL_GATHER},
    {"gather", RK_PATTERN_GATHER},
    {"scatter", RK_PATTERN_SCATTER},
    {"alltoall", RK_PATTERN_ALL_TO_ALL},
    {"bcast", RK_PATTERN_BROADCAST},
};

bool rk_function_is(const RkFunction *function, const char *stem)
{
    const char *own = strchr(function->name, '_') + 1;
    size_t length = strlen(stem);
    return strncmp(own, stem, length) == 0 && (!own[length] || strcmp(own + length, "_c") == 0);
}

int rk_function_find(const RkFunction *function, const char *name)
{
    for (int i = 1; i <= function->n_parameters; i++) {
        if (strcmp(function->parameters[i].name, name) == 0) {
            return i;
        }
    }
    return 0;
}

static void read_signature(RkFunction *function, const char *text)
{
    while (*text) {
        RkParameter *parameter = &function->parameters[++function->n_parameters];
        parameter->effect = *text == '+' || *text == '-' ? *text++ : 0;
        parameter->kind = *text;
        int length = (int)strcspn(text = strchr(text, ':') + 1, " ");
        snprintf(parameter->name, sizeof parameter->name, "%.*s", length, text);
        text += length + (text[length] == ' ');
    }
}

// A count or a datatype belongs to each buffer before it that has none yet.
static void find_operands(RkFunction *function)
{
    for (int i = 1; i <= function->n_parameters; i++) {
        const RkParameter *parameter = &function->parameters[i];
        if (parameter->kind == 'b' && i < function->n_parameters &&
            strchr("bnNt", parameter[1].kind)) {
            function->operands[function->n_operands++].buffer = i;
        }
        for (RkOperand *operand = function->operands;
             operand < function->operands + function->n_operands; operand++) {
            if (operand->type) {
                continue;
            }
            if (parameter->kind == 'n' || parameter->kind == 'N') {
                operand->count = i;
                operand->has_counts = parameter->kind == 'N';
            } else if (strstr(parameter->name, "displs")) {
                operand->displacements = i;
            } else if (parameter->kind == 't' || strstr(parameter->name, "types")) {
                operand->type = i;
                operand->has_types = parameter->kind != 't';
            }
        }
    }
}

static void find_exemptions(RkFunction *function)
{
    for (int i = 1; i <= function->n_parameters; i++) {
        RkParameter *parameter = &function->parameters[i];
        parameter->is_exempt = (function->n_operands && strchr("bnNt", parameter->kind)) ||
                               strcmp(parameter->name, "peer_comm") == 0 ||
                               strcmp(parameter->name, "remote_group") == 0 ||
                               (function->row->gap && parameter->kind == 'i') ||
                               strstr(function->name, "_get_name");
    }
}

void rk_function_describe(RkFunction *function)
{
    static const RkCall no_row = {.family = RK_FAMILY_OPAQUE};
    static uint16_t n_described;
    const RkCall *row = function->row = function->row ? function->row : &no_row;
    for (size_t i = 0; !function->signature && i < sizeof signatures / sizeof *signatures; i++) {
        if (rk_function_is(function, signatures[i].stem)) {
            function->signature = signatures[i].parameters;
        }
    }
    read_signature(function, function->signature ? function->signature : "");
    find_operands(function);
    find_exemptions(function);
    for (size_t i = 0;
         row->family == RK_FAMILY_COLLECTIVE && i < sizeof patterns / sizeof *patterns; i++) {
        if (strcasestr(function->name, patterns[i].words)) {
            function->pattern = patterns[i].pattern;
            break;
        }
    }
    int n = function->n_parameters;
    // A call that makes a request has it last, after other arguments.
    function->new_request =
        n > 1 && rk_function_find(function, "request") == n && function->parameters[n].kind != 'q'
            ? n
            : 0;
    function->runs_callbacks = row->family == RK_FAMILY_FINALIZE || row->frees ||
                               row->family == RK_FAMILY_TYPE_FREE ||
                               strstr(function->name, "dup") || strstr(function->name, "_attr");
    function->communicates = row->family <= RK_FAMILY_COLLECTIVE;
    function->number = ++n_described;
}
