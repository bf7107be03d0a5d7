# Adds the MPI calls to the target rankle-replay.
set(folder ${CMAKE_CURRENT_LIST_DIR})
set(tables ${PROJECT_SOURCE_DIR}/src/common/rank_interface/mpi_signatures.h ${folder}/more_calls.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})

# Fortran's symbols are in lower case, which the preprocessor cannot make.
set(names "")
foreach(table ${tables})
  file(READ ${table} text)
  string(REGEX MATCHALL "\n    X\\([A-Za-z0-9_]+" rows "${text}")
  string(TOLOWER "${rows};" rows)
  string(REGEX REPLACE "\n    x\\(([a-z0-9_]+);" " X(\\1)" rows "${rows}")
  string(APPEND names "${rows}")
endforeach()
file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/replay_fortran_names.h
  CONTENT "#define RK_FORTRAN_NAMES(X)${names}\n")

target_sources(rankle-replay PRIVATE buffers/readable_word.c mpi_check/functions.c
  mpi_check/library.c mpi_check/table.c preload/abi.c preload/next_function.c)
target_include_directories(rankle-replay PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_options(rankle-replay PRIVATE LINKER:--version-script=${folder}/exports.map)
set_property(TARGET rankle-replay APPEND PROPERTY LINK_DEPENDS ${folder}/exports.map)
