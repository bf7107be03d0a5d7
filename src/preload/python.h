/* python.h: keeps a Python program's uncaught exception, whose frames are freed before it ends. */
#pragma once

/** Does nothing unless the program has CPython linked in. Call it before main. */
void rk_python_add_hook(char **argv);
