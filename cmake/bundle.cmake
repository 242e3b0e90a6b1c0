# The target `bundle` fills bundle/ in the build folder: one include directory with inlay, xsimd and flatbuffers, and
# their licences.
set(bundle ${PROJECT_BINARY_DIR}/bundle)
set(bundle_steps
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${bundle}
    COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/include ${bundle}
    COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/LICENSE ${bundle}/inlay/LICENSE)

foreach(name xsimd flatbuffers)
  _inlay_find_headers(${name} root)
  _inlay_find_license(${name} license)
  # Without a licence, this fails with the name of the variable to set.
  list(APPEND bundle_steps
       COMMAND ${CMAKE_COMMAND} -E copy_directory ${root}/${name} ${bundle}/${name}
       COMMAND ${CMAKE_COMMAND} -E copy ${license} ${bundle}/${name}/LICENSE)
endforeach()

# Debian's file only points to the text of flatbuffers' licence.
if(EXISTS /usr/share/common-licenses/Apache-2.0)
  list(APPEND bundle_steps COMMAND ${CMAKE_COMMAND} -E copy /usr/share/common-licenses/Apache-2.0 ${bundle}/flatbuffers)
endif()
add_custom_target(bundle ${bundle_steps} VERBATIM)
