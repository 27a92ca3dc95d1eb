# Chooses the compiler and libraries from the environment that scripts/bootstrap.py makes. Runs before project().
if(NOT ONNXSMITH_DEPS)
  if(NOT Python_EXECUTABLE)
    find_program(Python_EXECUTABLE python3 REQUIRED)
  endif()
  execute_process(
    COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/../scripts/bootstrap.py
    OUTPUT_VARIABLE ONNXSMITH_DEPS
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
file(REAL_PATH ${ONNXSMITH_DEPS} deps)
file(GLOB CMAKE_CXX_COMPILER ${deps}/bin/*-conda-linux-gnu-g++)
if(ONNXSMITH_CLANG)
  # For libFuzzer and clang-tidy. It gets the same C and C++ libraries.
  file(GLOB CMAKE_CXX_COMPILER ${deps}/bin/clang++-*)
  set(CMAKE_CXX_FLAGS_INIT "--gcc-toolchain=${deps} --sysroot=${deps}/x86_64-conda-linux-gnu/sysroot -isystem ${deps}/include")
  set(CMAKE_EXE_LINKER_FLAGS_INIT "-L${deps}/lib -Wl,-rpath,${deps}/lib")
endif()
set(CMAKE_PREFIX_PATH ${deps})
if(EXISTS ${deps}/bin/ccache)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${deps}/bin/ccache sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime)
endif()
if(EXISTS ${deps}/bin/mold)
  add_link_options(-B${deps}/bin -fuse-ld=mold)
endif()
