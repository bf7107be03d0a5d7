# Every tests/unit/test_*.c and tests/integration/test_*.c is a GLib test program. Fixtures are
# compiled by the tests that use them, since the flags are often what is tested.
set(RANKLE_TEST_MODE quick CACHE STRING "quick, or slow for the wide matrices too")

add_compile_options(-O0) # The tests' own code takes longer to optimise than to run.

file(GLOB sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${sources})
target_link_libraries(test_support PUBLIC rankle_core)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC
  RK_TEST_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}" RK_TEST_BUILD_DIR="${PROJECT_BINARY_DIR}")

foreach(kind unit integration)
  file(GLOB sources CONFIGURE_DEPENDS ${kind}/test_*.c)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support)
    add_test(NAME ${name} COMMAND ${name} -m ${RANKLE_TEST_MODE})
    set_tests_properties(${name} PROPERTIES LABELS ${kind} TIMEOUT 1800)
  endforeach()
endforeach()
# These start first, so that no core idles at the end.
set_tests_properties(test_cases test_check test_cluster_run test_cluster_stacks test_compare test_harmless
  PROPERTIES COST 1000)

add_test(NAME test_structure COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/unit/test_structure.py)

# Further arguments are for the test's environment.
function(add_node_test name source)
  add_test(NAME ${name} COMMAND node --test-reporter=tap ${source})
  set_tests_properties(${name} PROPERTIES LABELS integration TIMEOUT 900
    ENVIRONMENT "RANKLE=$<TARGET_FILE:rankle>;RANKLE_TEST_MODE=${RANKLE_TEST_MODE};${ARGN}")
endfunction()

# The tests named page* drive Chromium, and in the slow mode Firefox too. The quick ones share a
# process and a browser.
file(GLOB sources CONFIGURE_DEPENDS editor/*.test.js web/*.test.js)
if(NOT RANKLE_TEST_MODE STREQUAL slow)
  list(FILTER sources EXCLUDE REGEX "/page[^/]*$")
  list(APPEND sources ${CMAKE_CURRENT_SOURCE_DIR}/web/quick_pages.js)
endif()
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_node_test(test_${name} ${source} RANKLE_BROWSER=chromium)
  if(name MATCHES "^(quick_)?page")
    set_property(TEST test_${name} APPEND PROPERTY LABELS long)
    if(RANKLE_TEST_MODE STREQUAL slow)
      add_node_test(test_${name}_firefox ${source} RANKLE_BROWSER=firefox)
    endif()
  endif()
endforeach()

# `make test` runs these without the sanitizers, and the rest with them.
set_property(TEST test_bindings test_bystanders test_cases test_check test_cluster_run
  test_cluster_slurm test_cluster_stacks test_compare test_containers test_corpus
  test_correct_programs test_dap test_deadlock_simulation test_deadlocks test_debug_files
  test_debug_dispatch test_debug_kills test_debug_nan test_debug_python test_debug_safety test_debug_step test_doctor test_failures test_find_ranks
  test_frames test_harmless test_likely_verdict test_manual test_parting test_peers test_post_mortem test_run_kinds
  test_shortage test_spawned_ranks test_stacks_cases test_thread_waits test_transparency test_unharmed
  APPEND PROPERTY LABELS long)
