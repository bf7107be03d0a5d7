# What is installed besides the program and its libraries, and the Debian package.

# The program writes its own man pages, so a build for another processor has them only under an emulator.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(manual ${PROJECT_BINARY_DIR}/manual)
  file(MAKE_DIRECTORY ${manual})
  add_custom_command(OUTPUT ${manual}/rankle.1 COMMAND rankle describe manual ${manual} DEPENDS rankle)
  add_custom_target(manual ALL DEPENDS ${manual}/rankle.1)
  install(DIRECTORY ${manual}/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 FILES_MATCHING PATTERN *.1)
  install(FILES ${manual}/rankle.bash RENAME rankle
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs examples editors TYPE DOC)

set(RANKLE_CXX_PRINTERS "" CACHE PATH
  "GCC's folder libstdcxx/v6, to install its pretty-printers for sites that have none")
if(RANKLE_CXX_PRINTERS)
  set(printers ${CMAKE_INSTALL_LIBDIR}/rankle/printers)
  install(FILES src/node/gdb/fallback_printers.py DESTINATION ${printers})
  install(DIRECTORY ${RANKLE_CXX_PRINTERS}/ DESTINATION ${printers}/libstdcxx
    FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Rankle maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "debugger for whole parallel jobs")
set(CPACK_PACKAGE_DESCRIPTION
  "Rankle asks every rank of an MPI or PyTorch job, merges the equal answers,\nand says which rank, which line, and why.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gdb (>= 10)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS valgrind)
include(CPack)
