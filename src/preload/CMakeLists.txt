# The library that is loaded into ranks. It takes the warnings but not the sanitizers or GLib,
# since it must fit into any program.
find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(rankle-preload MODULE ${sources})
target_link_libraries(rankle-preload PRIVATE rankle_warnings Threads::Threads ${CMAKE_DL_LIBS})
set(helper ${CMAKE_CURRENT_SOURCE_DIR}/python_helper.py)
set_source_files_properties(python_debug.c PROPERTIES
  OBJECT_DEPENDS ${helper} COMPILE_DEFINITIONS RK_PYTHON_HELPER="${helper}")
# It lies on the path of every message, so a debug build optimises it too.
target_compile_options(rankle-preload PRIVATE -O2 -ftls-model=initial-exec)
target_link_options(rankle-preload PRIVATE
  LINKER:-z,initfirst LINKER:-z,defs LINKER:--version-script=${exports})
set_target_properties(rankle-preload PROPERTIES
  C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_DEPENDS ${exports})
install(TARGETS rankle-preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/rankle)

# Only `rankle check` loads these two.
add_library(rankle-check MODULE check/gate.c check/plugins.c join.c)
target_link_options(rankle-check PRIVATE LINKER:-z,initfirst)
add_library(rankle-gpu-api MODULE gpu_api/blocks.c gpu_api/intercept.c gpu_api/journal.c gpu_api/rules.c)
foreach(library rankle-check rankle-gpu-api)
  target_link_libraries(${library} PRIVATE rankle_warnings Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(${library} PRIVATE -O2)
  target_link_options(${library} PRIVATE LINKER:-z,defs)
  set_target_properties(${library} PROPERTIES
    C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(rankle-preload ${library})
  install(TARGETS ${library} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/rankle)
endforeach()
