/* inspect_endpoints.c: the page's requests for stacks, threads, GPUs and source files. */
#include "faces/web/endpoint.h"

const RkWebEndpoint rk_web_inspect_endpoints[] = {
    {"stacks", .untyped = rk_ask_stacks},
    {"verdict", .untyped = rk_ask_verdict},
    {"files", .untyped = rk_ask_files},
    {"source", .untyped = rk_ask_source},
    {NULL},
};
