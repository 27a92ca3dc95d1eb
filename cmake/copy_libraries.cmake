# Runs at install time with `executable`, `runtime`, `python`, `deps` and `bundle` set by bundle.cmake.
cmake_policy(VERSION 3.25)
file(GLOB CMAKE_GET_RUNTIME_DEPENDENCIES_COMMAND ${deps}/bin/*-conda-linux-gnu-objdump)
set(CMAKE_GET_RUNTIME_DEPENDENCIES_PLATFORM linux+elf)
set(CMAKE_GET_RUNTIME_DEPENDENCIES_TOOL objdump)
file(
  GET_RUNTIME_DEPENDENCIES
  EXECUTABLES ${executable}
  MODULES ${runtime}
  RESOLVED_DEPENDENCIES_VAR libraries
  DIRECTORIES ${deps}/lib
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so")

# Wheels cannot hold links, so each library is copied under the name by which it is loaded.
foreach(library ${libraries} ${runtime}.1)
  get_filename_component(name ${library} NAME)
  file(COPY_FILE ${library} ${bundle}/${name})
  list(APPEND names ${name})
endforeach()
# RPATH rather than RUNPATH, so that LD_LIBRARY_PATH cannot bring in another protobuf.
foreach(name onnxsmith ${names})
  execute_process(COMMAND ${deps}/bin/patchelf --force-rpath --set-rpath $ORIGIN ${bundle}/${name}
                          COMMAND_ERROR_IS_FATAL ANY)
endforeach()
execute_process(COMMAND ${python} -B ${CMAKE_CURRENT_LIST_DIR}/../scripts/notices.py ${deps} ${names}
                OUTPUT_FILE ${bundle}/THIRD_PARTY_NOTICES.txt COMMAND_ERROR_IS_FATAL ANY)
