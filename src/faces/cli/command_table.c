#include "faces/cli/command_table.h"

const RkCommand *const rk_commands[] = {&rk_command_stacks,
                                        &rk_command_run,
                                        &rk_command_debug,
                                        &rk_command_check,
                                        &rk_command_compare,
                                        &rk_command_record,
                                        &rk_command_replay,
                                        &rk_command_doctor,
                                        &rk_command_dap,
                                        &rk_command_show,
                                        &rk_command_release,
                                        &rk_command_wrap,
                                        &rk_command_agent,
                                        &rk_command_check_rank,
                                        &rk_command_replay_rank,
                                        &rk_command_plan_gpu_patches,

                                        &rk_command_forward_output,
                                        &rk_command_serve_replay,
                                        &rk_command_standby,
                                        NULL};
