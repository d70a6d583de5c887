set(inputs ${PROJECT_SOURCE_DIR}/src/cli/inputs)
add_executable(tenon_fuzz
    FuzzedGraph.cpp Mutations.cpp Targets.cpp ${inputs}/Destination.cpp ${inputs}/Npy.cpp ${inputs}/Text.cpp)
target_include_directories(tenon_fuzz PRIVATE ${inputs})
target_link_libraries(tenon_fuzz PRIVATE tenon_test_support tenon_onnx_schema fmt::fmt)
target_compile_options(tenon_fuzz PRIVATE -fsanitize=fuzzer)
target_link_options(tenon_fuzz PRIVATE -fsanitize=fuzzer)
