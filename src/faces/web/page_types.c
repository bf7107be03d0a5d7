/* page_types.c: writes page/messages.ts, the types of all that the page sends and receives. */
#include "faces/web/endpoints.h"
#include "faces/web/typescript.h"
#include "faces/web/web.h"

static const char composites[] =
    "\n/** An answer whose words are all that there is to it has no type. */\n"
    "export type Answer = WebAnswer & (\n"
    "  | { [Type in keyof Bodies]: { type: Type; body: Bodies[Type] } }[keyof Bodies]\n"
    "  | { type?: undefined; body?: undefined }\n"
    ");\n"
    "\nexport type Entry = Answer & LogEntry;\n"
    "\n/** Ranks such as \"0-3,8\", by the name of their application. */\n"
    "export type Selection = Record<string, string>;\n";

static void declare_answers(RkTypeScript *writer)
{
    g_autoptr(GString) bodies = g_string_new(NULL);
    for (const RkSchema *const *const *list = rk_answer_schemas; *list; list++) {
        for (const RkSchema *const *schema = *list; *schema; schema++) {
            rk_typescript_declare(writer, *schema);
            g_string_append_printf(bodies, "  %s: %s;\n", (*schema)->name, (*schema)->name);
        }
    }
    rk_typescript_declare(writer, &rk_web_answer_schema);
    rk_typescript_declare(writer, &rk_log_entry_schema);
    g_string_append_printf(writer->out,
                           "\n/** The body of an answer, by the answer's type. */\n"
                           "export interface Bodies {\n%s}\n%s",
                           bodies->str, composites);
}

static void declare_endpoints(RkTypeScript *writer)
{
    g_autoptr(GString) paths = g_string_new(NULL);
    for (const RkWebEndpoint *const *table = rk_web_endpoint_tables; *table; table++) {
        for (const RkWebEndpoint *endpoint = *table; endpoint->path; endpoint++) {
            rk_typescript_declare(writer, endpoint->request);
            rk_typescript_declare(writer, endpoint->response);
            g_string_append_printf(paths, "  \"%s\": [%s, %s];\n", endpoint->path,
                                   endpoint->request->name, endpoint->response->name);
        }
    }
    g_string_append_printf(writer->out,
                           "\n/** The request and the response of each path. */\n"
                           "export interface Endpoints {\n%s}\n",
                           paths->str);
}

bool rk_web_describe_messages(GString *out, GError **error)
{
    g_string_append(out, "// Written by `rankle describe messages` from the schemas in src/. Do "
                         "not edit it.\n// A field with `?` is left out when it is 0, false or "
                         "empty.\n");
    RkTypeScript writer;
    rk_typescript_init(&writer, out);
    declare_answers(&writer);
    declare_endpoints(&writer);
    return rk_typescript_finish(&writer, error);
}
