/* page.h: the page's files, which are built into the program. */
#pragma once

#include "faces/web/http.h"

void rk_page_respond(RkHttpRequest *request, const char *path, const char *token);
