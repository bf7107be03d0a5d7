/* python_task_list.h: lists asyncio's tasks at the prompt. They are read from memory. */
#pragma once

#include "node/backend/inferior.h"

/** Adds an RkTaskList for the stopped @inferior. */
void rk_python_tasks_list(const RkInferior *inferior, RkAnswers *answers);
