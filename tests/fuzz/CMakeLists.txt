add_executable(tenon_fuzz FuzzedGraph.cpp Mutations.cpp Targets.cpp)
target_link_libraries(tenon_fuzz PRIVATE tenon_delegate tenon_inputs tenon_test_support tenon_onnx_schema ZLIB::ZLIB)
target_compile_options(tenon_fuzz PRIVATE -fsanitize=fuzzer)
target_link_options(tenon_fuzz PRIVATE -fsanitize=fuzzer)
