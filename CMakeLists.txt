cmake_minimum_required(VERSION 3.25)
include(cmake/toolchain.cmake)
project(onnxsmith VERSION 0.1.0 LANGUAGES CXX)

option(ONNXSMITH_TESTS "Build the tests" OFF)
option(ONNXSMITH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(ONNXSMITH_FUZZ "Build the libFuzzer target in the place of the program" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
# No contraction into fused multiply-adds: the output must not depend on the processor.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
if(ONNXSMITH_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

# Or a later package asks for it, the flags change at the second configuration, and everything is compiled again.
set(THREADS_PREFER_PTHREAD_FLAG ON)
foreach(package ONNX CLI11 nlohmann_json hwy libzip indicators Eigen3)
  find_package(${package} CONFIG REQUIRED)
endforeach()
find_package(Threads REQUIRED)
find_path(TOML_INCLUDE toml++/toml.h REQUIRED)
# ONNX Runtime is loaded at run time, and its own CMake target names the wrong include folder.
find_path(ORT_INCLUDE onnxruntime_c_api.h PATH_SUFFIXES onnxruntime/core/session onnxruntime REQUIRED)
find_library(ORT_LIBRARY onnxruntime REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/cli/main.cpp$")
if(ONNXSMITH_FUZZ)
  # Only what the readers need: the whole takes three times as long to build.
  list(FILTER sources INCLUDE REGEX
       "/src/(base|algebra|tensor|ir|io|ops|analysis|target)/|/rule_file/(scanner|.*parser|checker|datum|evaluation)|/request/option|/build/recipe")
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
add_library(onnxsmith_core STATIC ${sources})
target_include_directories(onnxsmith_core PUBLIC src include)
target_include_directories(onnxsmith_core SYSTEM PRIVATE ${ORT_INCLUDE} ${TOML_INCLUDE})
target_link_libraries(
  onnxsmith_core
  PUBLIC ${CMAKE_DL_LIBS}
  PRIVATE ONNX::onnx protobuf::libprotobuf hwy::hwy Threads::Threads libzip::zip CLI11::CLI11 nlohmann_json::nlohmann_json
          indicators::indicators Eigen3::Eigen)
set(standard_headers <algorithm> <deque> <filesystem> <format> <functional> <map> <memory> <numeric> <optional> <ranges>
                     <span> <string> <unordered_map> <unordered_set> <vector>)
target_precompile_headers(onnxsmith_core PRIVATE ${standard_headers})
set_source_files_properties(src/base/process.cpp PROPERTIES COMPILE_DEFINITIONS ONNXSMITH_VERSION="${PROJECT_VERSION}")
# These compile large header libraries, and their speed does not matter.
set_source_files_properties(src/cli/app.cpp src/build/recipe.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                                                                                     COMPILE_OPTIONS -O1)

if(ONNXSMITH_FUZZ)
  add_executable(fuzzer tests/fuzz/fuzzer.cpp tests/fuzz/readers.cpp)
  target_link_libraries(fuzzer PRIVATE onnxsmith_core -fsanitize=fuzzer)
  return()
endif()

add_executable(onnxsmith src/cli/main.cpp)
target_link_libraries(onnxsmith PRIVATE onnxsmith_core)

include(cmake/package.cmake)
if(SKBUILD)
  include(cmake/bundle.cmake)
endif()
if(ONNXSMITH_TESTS)
  # What the program calls back when the Python package has not started it.
  file(GENERATE OUTPUT onnxsmith-python CONTENT
       "#!/bin/sh\nPYTHONPATH='${PROJECT_SOURCE_DIR}/python' exec '${PROJECT_SOURCE_DIR}/.deps/bin/python' \"$@\"\n"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  enable_testing()
  add_subdirectory(tests)
endif()
