/* value_endpoints.c: the page's requests for variables, arrays and comparisons. */
#include "faces/web/arrays.h"
#include "faces/web/endpoint.h"
#include "faces/web/variables.h"

const RkWebEndpoint rk_web_value_endpoints[] = {
    {"array", &rk_web_array_request_schema, &rk_web_array_schema, rk_web_serve_array},
    {"variables", &rk_web_variables_request_schema, &rk_web_variables_schema,
     rk_web_serve_variables},
    {NULL},
};
