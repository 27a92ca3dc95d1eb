# Installs the CMake package for Engine: under the prefix, or in the wheel under onnxsmith/_native.
include(CMakePackageConfigHelpers)
set(root "")
if(SKBUILD)
  set(root onnxsmith/_native/sdk/)
endif()
write_basic_package_version_file(onnxsmithConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(DIRECTORY include/onnxsmith DESTINATION ${root}include)
install(DIRECTORY src/runtime/engine DESTINATION ${root}share/onnxsmith)
install(FILES ${ORT_INCLUDE}/onnxruntime_c_api.h ${ORT_INCLUDE}/onnxruntime_ep_c_api.h
        DESTINATION ${root}share/onnxsmith/engine)
install(FILES cmake/onnxsmithConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/onnxsmithConfigVersion.cmake
        DESTINATION ${root}share/cmake/onnxsmith)
