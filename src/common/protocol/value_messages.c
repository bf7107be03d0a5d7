#include "common/protocol/value_messages.h"

const RkEnum rk_value_kind_enum = RK_ENUM(ValueKind, "other", "number", "string", "pointer",
                                          "array", "map", "record", "rest", "error");

static const RkEnum wanted_enum =
    RK_ENUM(ValuesWanted, "expression", "children", "locals", "plain-locals");

static const RkEnum problem_enum = RK_ENUM(PythonProblemKind, "too-long", "no-answer-yet",
                                           "cannot-run", "no-locals", "no-arguments");

// clang-format off
const RkSchema rk_value_schema = RK_SCHEMA(Value,
    RK_FIELD(RkValue, name, STRING, true),
    RK_FIELD(RkValue, expression, STRING),
    RK_FIELD(RkValue, needs_path, BOOL),
    RK_FIELD(RkValue, type, STRING),
    RK_FIELD(RkValue, kind, ENUM, .enumeration = &rk_value_kind_enum),
    RK_FIELD(RkValue, text, STRING, true),
    RK_FIELD(RkValue, number, REAL),
    RK_FIELD(RkValue, n_children, I64),
    RK_FIELD(RkValue, first, I64),
    RK_FIELD(RkValue, content, POINTER, .schema = &rk_content_schema));

const RkSchema rk_value_step_schema = RK_SCHEMA(ValueStep,
    RK_FIELD(RkValueStep, name, STRING, true),
    RK_FIELD(RkValueStep, first, I64));

const RkSchema rk_values_request_schema = RK_SCHEMA(ValuesRequest,
    RK_FIELD(RkValuesRequest, wanted, ENUM, .enumeration = &wanted_enum),
    RK_FIELD(RkValuesRequest, expression, STRING, true),
    RK_FIELD(RkValuesRequest, path, LIST, .schema = &rk_value_step_schema),
    RK_FIELD(RkValuesRequest, first, I64));

const RkSchema rk_value_list_schema = RK_SCHEMA(ValueList,
    RK_FIELD(RkValueList, values, LIST, .schema = &rk_value_schema));

const RkSchema rk_shape_request_schema = RK_SCHEMA(ShapeRequest,
    RK_FIELD(RkShapeRequest, expression, STRING, true),
    RK_FIELD(RkShapeRequest, is_read_only, BOOL));

const RkSchema rk_memory_request_schema = RK_SCHEMA(MemoryRequest,
    RK_FIELD(RkMemoryRequest, space, TEXT),
    RK_FIELD(RkMemoryRequest, address, ADDRESS),
    RK_FIELD(RkMemoryRequest, size, U32));

const RkSchema rk_memory_bytes_schema = RK_SCHEMA(MemoryBytes,
    RK_FIELD(RkMemoryBytes, bytes, BYTES));

const RkSchema rk_python_problem_schema = RK_SCHEMA(PythonProblem,
    RK_FIELD(RkPythonProblem, kind, ENUM, .enumeration = &problem_enum),
    RK_FIELD(RkPythonProblem, obstacle, ENUM, .enumeration = &rk_python_obstacle_enum),
    RK_FIELD(RkPythonProblem, debugger_error, STRING),
    RK_FIELD(RkPythonProblem, need, ENUM, .enumeration = &rk_python_need_enum),
    RK_FIELD(RkPythonProblem, subject, STRING));
// clang-format on

const RkSchema *const rk_value_answers[] = {&rk_value_schema,          &rk_value_list_schema,
                                            &rk_shape_schema,          &rk_omission_schema,
                                            &rk_memory_bytes_schema,   &rk_content_part_schema,
                                            &rk_python_problem_schema, NULL};

bool rk_value_parse_number(const char *text, double *number)
{
    char *end;
    double parsed = g_ascii_strtod(text, &end);
    if (end == text || *end || g_str_has_prefix(text, "0x")) {
        return false;
    }
    *number = parsed;
    return true;
}

bool rk_expression_may_assign(const char *expression)
{
    // Literals and comparisons are passed over.
    return g_regex_match_simple("<<=|>>=|\\+\\+|--|"
                                "(?:\"(?:\\\\.|[^\"\\\\])*+\"|'(?:\\\\.|[^'\\\\])*+'|[=!<>]=)"
                                "(*SKIP)(*FAIL)|=",
                                expression, G_REGEX_RAW, 0);
}
