# The install rules. What they write names no absolute path, so the result can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_folder ${CMAKE_INSTALL_DATADIR}/cmake/inlay)
set(doc_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/inlay)
set(source_folder ${CMAKE_INSTALL_DATADIR}/inlay/src)
set(generated  ${PROJECT_BINARY_DIR}/install)

install(DIRECTORY include/inlay TYPE INCLUDE PATTERN ".*" EXCLUDE)
install(DIRECTORY src/ DESTINATION ${source_folder})
install(FILES README.md LICENSE DESTINATION ${doc_folder})
install(FILES LICENSE DESTINATION ${doc_folder} RENAME copyright) # Where Debian looks for it.
install(DIRECTORY docs examples DESTINATION ${doc_folder} USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

configure_package_config_file(cmake/inlay-config.cmake.in ${generated}/inlay-config.cmake
                              INSTALL_DESTINATION ${config_folder}
                              PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR source_folder
                              NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
# Later releases keep programs working.
write_basic_package_version_file(${generated}/inlay-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${generated}/inlay-config.cmake ${generated}/inlay-config-version.cmake cmake/components.cmake
              cmake/compiled.cmake cmake/generate.cmake DESTINATION ${config_folder})

file(RELATIVE_PATH include_from_pkgconfig ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/inlay.pc.in ${generated}/inlay.pc @ONLY)
install(FILES ${generated}/inlay.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)

set(missing_licenses "")
if(INLAY_BUILD_TOOLS)
  set_target_properties(inlay_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS inlay_cli OPTIONAL)
  install(CODE [[
    if(NOT EXISTS "$<TARGET_FILE:inlay_cli>")
      message(NOTICE "The inlay command is not built, so it is left out. Its target is inlay_cli.")
    endif()]])
  if(TARGET inlay_shared AND NOT CMAKE_EXE_LINKER_FLAGS MATCHES "-static")
    # For C programs that are built without CMake.
    add_dependencies(inlay_cli inlay_shared)
    install(TARGETS inlay_shared OPTIONAL)
    install(FILES $<TARGET_FILE:inlay_compiled> TYPE LIB RENAME libinlay.a OPTIONAL)
    file(RELATIVE_PATH lib_from_pkgconfig ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR})
    configure_file(cmake/inlay-c.pc.in ${generated}/inlay-c.pc @ONLY)
    install(FILES ${generated}/inlay-c.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)
  endif()
  # These are compiled into the command.
  foreach(name IN ITEMS xsimd flatbuffers eigen cli11 json stb)
    _inlay_find_license(${name} license)
    if(license)
      file(REAL_PATH ${license} license)
      install(FILES ${license} DESTINATION ${doc_folder}/licenses RENAME ${name})
    else()
      string(TOUPPER INLAY_${name}_LICENSE variable)
      list(APPEND missing_licenses ${variable})
    endif()
  endforeach()
endif()
