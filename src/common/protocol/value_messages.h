/* value_messages.h: requests and answers about expressions, variables and memory. */
#pragma once

#include "common/model/shape.h"
#include "common/protocol/content_messages.h"
#include "common/protocol/python_obstacle.h"

enum {
    /** The most elements that one listing has. An RK_VALUE_REST stands for the others. */
    RK_MAX_LISTED_CHILDREN = 200,
};

typedef enum {
    RK_VALUE_OTHER, /* Such as a bool, a character, an enum or a complex number. */
    RK_VALUE_NUMBER,
    RK_VALUE_STRING,
    RK_VALUE_POINTER,
    RK_VALUE_ARRAY,  /* Also a container whose elements are numbered. */
    RK_VALUE_MAP,    /* Its children are named by their keys. */
    RK_VALUE_RECORD, /* A struct, class, union, derived type or Python object. */
    RK_VALUE_REST,   /* The elements of its parent from @first on. */
    RK_VALUE_ERROR,  /* The text is the debugger's reason why it cannot be read. */
} RkValueKind;

/** A value in one rank. */
typedef struct {
    char *name;       /* Unique among its siblings: "x", "[3]", "(0,2)", "<Base>". */
    char *expression; /* That selects it, for the user to watch or assign; or NULL. */
    bool needs_path;  /* It is opened by a path from its parent, and not by that expression. */
    char *type;       /* NULL if it is not known. */
    RkValueKind kind;
    char *text;         /* As the debugger or Python prints it. */
    double number;      /* Of an RK_VALUE_NUMBER. */
    int64_t n_children; /* -1 if it has some, but only listing them would tell how many. */
    int64_t first;      /* Of an RK_VALUE_REST. */
    RkContent *content; /* NULL if the text tells all. */
} RkValue;

/** Sets @number if all of @text is a decimal number, an infinity or a NaN. */
bool rk_value_parse_number(const char *text, double *number);

/** One step from a value to a child. */
typedef struct {
    char *name;
    int64_t first; /* Where the listing that has this child begins. */
} RkValueStep;

typedef enum {
    RK_VALUES_OF_EXPRESSION,
    RK_VALUES_OF_CHILDREN,
    RK_VALUES_OF_LOCALS,       /* The arguments, and then the local variables. */
    RK_VALUES_OF_PLAIN_LOCALS, /* The same, but no __repr__ of a Python program's is called. */
} RkValuesWanted;

/** Asks for values in each rank's selected frame. The answer is an RkValueList. An expression that
 * would change the program is refused. */
typedef struct {
    RkValuesWanted wanted;
    char *expression; /* It may begin with gdb's /FORMAT. */
    GPtrArray *path;  /* RkValueStep, from the expression to the value whose children are wanted. */
    int64_t first;    /* The position of the first child that is wanted. */
} RkValuesRequest;

/** Tests whether @expression has an assignment, ++ or --. Fortran's /= counts too. */
bool rk_expression_may_assign(const char *expression);

typedef struct {
    GPtrArray
        *values; /* RkValue. One whose name is "" is any other text, such as a frame's line. */
} RkValueList;

/** Asks where a value lies in memory. The answer is an RkShape, and a refusal an RkOmission. */
typedef struct {
    char *expression;
    bool is_read_only; /* It is refused if it would change the program. */
} RkShapeRequest;

/** The answer is RkMemoryBytes, and a refusal an RkOmission. */
typedef struct {
    const char *space; /* As RkShape has it. */
    uint64_t address;
    uint32_t size;
} RkMemoryRequest;

typedef struct {
    GBytes *bytes;
} RkMemoryBytes;

typedef enum {
    RK_PYTHON_PROBLEM_TOO_LONG,      /* The request does not fit into the hook. */
    RK_PYTHON_PROBLEM_NO_ANSWER_YET, /* The rank runs on, and stops when it has one. */
    RK_PYTHON_PROBLEM_CANNOT_RUN,    /* And the answer cannot be read from its memory. */
    RK_PYTHON_PROBLEM_NO_LOCALS,     /* These two are answers, and no refusals. */
    RK_PYTHON_PROBLEM_NO_ARGUMENTS,
} RkPythonProblemKind;

/** Why a rank's Python has not answered in full. */
typedef struct {
    RkPythonProblemKind kind;
    RkPythonObstacle obstacle; /* Why it cannot run. */
    char *debugger_error;      /* With RK_PYTHON_OBSTACLE_CALL_FAILED. */
    RkPythonNeed need;         /* Why it would have to run. */
    char *subject;             /* Of that, or NULL. */
} RkPythonProblem;

extern const RkEnum rk_value_kind_enum;
extern const RkSchema rk_value_schema, rk_value_step_schema, rk_values_request_schema,
    rk_value_list_schema, rk_shape_request_schema, rk_memory_request_schema, rk_memory_bytes_schema,
    rk_python_problem_schema;

/** The schemas of the answers above, ending in NULL. */
extern const RkSchema *const rk_value_answers[];

static inline void rk_value_list_clear(RkValueList *list)
{
    rk_schema_clear(&rk_value_list_schema, list);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkValueList, rk_value_list_clear)
