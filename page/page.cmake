# The page of `rankle debug --web`. It needs libmicrohttpd, and the packages that `npm ci` fetches.
option(RANKLE_WEB "Build the page if what it needs is there" ON)
pkg_check_modules(MHD QUIET IMPORTED_TARGET libmicrohttpd>=0.9.71)
set(esbuild ${PROJECT_SOURCE_DIR}/node_modules/.bin/esbuild)

if(NOT RANKLE_WEB OR NOT MHD_FOUND OR NOT EXISTS ${esbuild})
  if(RANKLE_TESTS)
    message(FATAL_ERROR "The tests need the page, and so libmicrohttpd and `npm ci`")
  endif()
  message(NOTICE "Building without `rankle debug --web`, which needs libmicrohttpd and `npm ci`")
  set(web_variant absent/)
endif()

function(rankle_embed_page)
  if(web_variant)
    return()
  endif()
  set(folder ${PROJECT_BINARY_DIR}/page)
  set(bundle ${folder}/main.js ${folder}/main.css)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS page/*.ts page/*.tsx page/*.css)
  list(FILTER sources EXCLUDE REGEX /messages.ts$)
  add_custom_command(OUTPUT ${bundle}
    COMMAND ${esbuild} page/main.tsx --bundle --minify --target=es2022 --log-level=warning
      --outdir=${folder} --metafile=${folder}/inputs.json
    COMMAND node page/licences.js ${folder}/inputs.json ${folder}/page
    DEPENDS ${sources} package-lock.json WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)
  set_source_files_properties(src/faces/web/page.c PROPERTIES OBJECT_DEPENDS "${bundle}"
    COMPILE_DEFINITIONS RK_PAGE_FOLDER="${folder}")
  install(FILES ${folder}/page DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences)
  target_link_libraries(rankle_core PRIVATE PkgConfig::MHD)

  # The program writes the page's types. Only the type checker reads them: esbuild drops an
  # `import type`. So a build without tests leaves the source folder alone.
  if(RANKLE_TESTS)
    set(by_default ALL)
  endif()
  add_custom_target(page_types ${by_default}
    COMMAND rankle describe messages ${PROJECT_SOURCE_DIR}/page VERBATIM)
endfunction()
