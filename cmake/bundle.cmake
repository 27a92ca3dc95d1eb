# Lays out the wheel: the executable, and beside it every library that is not part of the operating system.
set(bundle onnxsmith/_native)
install(TARGETS onnxsmith RUNTIME DESTINATION ${bundle})
install(CODE "
  set(executable \"$<TARGET_FILE:onnxsmith>\")
  set(runtime \"${ORT_LIBRARY}\")
  set(python \"${Python_EXECUTABLE}\")
  set(deps \"${deps}\")
  set(bundle \"\${CMAKE_INSTALL_PREFIX}/${bundle}\")
  include(\"${CMAKE_CURRENT_LIST_DIR}/copy_libraries.cmake\")")
