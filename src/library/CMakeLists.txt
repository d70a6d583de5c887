tenon_add_part(library
    BuiltInBackends.cpp
    Model.cpp
    ModelFile.cpp
    OnnxParser.cpp
    Serialization.cpp
    TfLiteParser.cpp
    USES api armnn tflite format reference neon)
target_compile_definitions(tenon_library PRIVATE TENON_VERSION="${PROJECT_VERSION}")
if(TENON_WITH_OPENCL)
    target_link_libraries(tenon_library PRIVATE tenon_cl)
    target_compile_definitions(tenon_library PRIVATE TENON_WITH_OPENCL)
endif()
if(TENON_WITH_ONNX)
    target_link_libraries(tenon_library PRIVATE tenon_onnx)
    target_compile_definitions(tenon_library PRIVATE TENON_WITH_ONNX)
endif()
