/* value_endpoints.c: the page's requests for variables, arrays and comparisons. */
#include "faces/web/endpoint.h"

const RkWebEndpoint rk_web_value_endpoints[] = {
    {"array", .untyped = rk_ask_array},
    {"variables", .untyped = rk_ask_variables},
    {NULL},
};
