# The fuzzer. Its stand-ins take the place of the functions that FUZZ_STAND_IN() names.
file(GLOB sources CONFIGURE_DEPENDS tests/fuzz/*.c)
add_executable(fuzzer EXCLUDE_FROM_ALL ${sources})
if(RANKLE_FUZZ) # In other builds, scripts/structure would look for their objects.
  target_sources(fuzzer PRIVATE src/rank/nan/data_flow.c src/rank/nan/instruction_kind.c)
endif()
target_link_libraries(fuzzer PRIVATE rankle_core -fsanitize=fuzzer)
foreach(function kill
    rk_app_attach rk_app_launch rk_child_start rk_rank_file_resolve rk_replay_plan_make rk_session_new
    rk_gdb_is_read_only rk_inferior_console rk_inferior_read rk_mi_batch_await rk_mi_batch_new
    rk_module_read ptrace rk_clocks_hand_back rk_history_restart rk_run_backwards rk_run_forwards
    rk_threads_detach rk_threads_run)
  target_link_options(fuzzer PRIVATE LINKER:--wrap=${function})
endforeach()
