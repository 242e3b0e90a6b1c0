# inlay_generate(PROGRAM MODEL file NAME name TARGET target [WEIGHTS file] [THEN file...] [EXTERN_C] [OPTIONS flag...])
#
# Writes NAME.hpp at build time, and again when a model changes, and puts it on PROGRAM's include path.
function(inlay_generate program)
  cmake_parse_arguments(PARSE_ARGV 1 arg EXTERN_C "MODEL;NAME;TARGET;WEIGHTS" "THEN;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_MODEL OR NOT DEFINED arg_NAME OR NOT DEFINED arg_TARGET)
    message(FATAL_ERROR "Usage: inlay_generate(PROGRAM MODEL file NAME name TARGET target "
                        "[WEIGHTS file] [THEN file...] [EXTERN_C] [OPTIONS flag...])")
  endif()

  set(INLAY_PROGRAM "${INLAY_PROGRAM}" CACHE FILEPATH "An inlay command that runs on this machine, for inlay_generate")
  get_property(installed GLOBAL PROPERTY _inlay_installed_program)
  if(INLAY_PROGRAM)
    set(generator ${INLAY_PROGRAM})
  elseif(TARGET inlay_cli AND NOT CMAKE_CROSSCOMPILING)
    set(generator inlay_cli)
  elseif(installed)
    set(generator ${installed})
  else()
    set(generator generator-NOTFOUND)
    find_program(generator inlay NO_CACHE NO_CMAKE_FIND_ROOT_PATH)
    if(NOT generator)
      message(FATAL_ERROR "inlay_generate needs an inlay command that runs on this machine: set INLAY_PROGRAM")
    endif()
  endif()

  cmake_path(ABSOLUTE_PATH arg_MODEL)
  if(DEFINED arg_WEIGHTS)
    cmake_path(ABSOLUTE_PATH arg_WEIGHTS)
    list(APPEND arg_OPTIONS --weights ${arg_WEIGHTS})
  endif()
  set(later_models "")
  foreach(model IN LISTS arg_THEN)
    cmake_path(ABSOLUTE_PATH model)
    list(APPEND later_models ${model})
    list(APPEND arg_OPTIONS --then ${model})
  endforeach()
  if(arg_EXTERN_C)
    list(APPEND arg_OPTIONS --extern-c)
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${program}_models)
  set(header ${folder}/${arg_NAME}.hpp)
  add_custom_command(
    OUTPUT ${header}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND ${generator} generate ${arg_MODEL} -o ${header} --name ${arg_NAME} --target ${arg_TARGET} ${arg_OPTIONS}
    DEPENDS ${generator} ${arg_MODEL} ${arg_WEIGHTS} ${later_models}
    VERBATIM)
  target_sources(${program} PRIVATE ${header})
  target_include_directories(${program} PRIVATE ${folder})
  if(TARGET inlay::inlay)
    # target_link_libraries would bind the caller to one of its two signatures.
    set_property(TARGET ${program} APPEND PROPERTY LINK_LIBRARIES inlay::inlay)
  else()
    target_include_directories(${program} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../include)
    target_compile_features(${program} PRIVATE cxx_std_20)
  endif()
endfunction()
