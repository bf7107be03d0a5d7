#include "faces/web/page.h"

#include <microhttpd.h>

#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n.local " #name "\n" #name ":\n.incbin \"" RK_PAGE_FOLDER        \
            "/" file "\"\n.byte 0\n.popsection")

EMBED(rk_page_script, "main.js");
EMBED(rk_page_style, "main.css");
extern const char rk_page_script[], rk_page_style[];

static const char shell[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n"
    "<title>Rankle</title>\n<link rel=\"icon\" href=\"data:,\">\n"
    "<link rel=\"stylesheet\" href=\"main.css?token=%s\">\n"
    "<script defer src=\"main.js?token=%s\"></script>\n<body></body>\n</html>\n";

void rk_page_respond(RkHttpRequest *request, const char *path, const char *token)
{
    g_autofree char *markup = g_strdup_printf(shell, token, token);
    const char *const files[][3] = {{"/", "text/html", markup},
                                    {"/main.js", "text/javascript", rk_page_script},
                                    {"/main.css", "text/css", rk_page_style}};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (g_str_equal(path, files[i][0])) {
            rk_http_respond(request, MHD_HTTP_OK, files[i][1], files[i][2]);
            return;
        }
    }
    rk_http_respond(request, MHD_HTTP_NOT_FOUND, "text/plain", "There is no such page.\n");
}
