tenon_add_part(import import/*.cpp USES flatbuffers)

tenon_add_part(absent Absent.cpp USES flatbuffers)
tenon_define_options(tenon_absent TENON_WITH_ARMNN TENON_WITH_ONNX TENON_WITH_TFLITE)

tenon_add_part(format tenon/*.cpp)
tenon_add_schema(tenon_format tenon/TenonSchema.fbs)

if(TENON_WITH_ARMNN)
    tenon_add_part(armnn armnn/*.cpp USES flatbuffers)
else()
    tenon_add_part(armnn armnn/Table.cpp USES flatbuffers) # which recognizes the files
endif()

if(TENON_WITH_TFLITE)
    tenon_add_part(tflite tflite/*.cpp)
    target_link_libraries(tenon_tflite PRIVATE ZLIB::ZLIB)
    tenon_add_schema(tenon_tflite tflite/TfLiteSchema.fbs)
    tenon_add_schema(tenon_tflite tflite/MetadataSchema.fbs)
endif()

if(TENON_WITH_ONNX)
    tenon_add_part(onnx onnx/*.cpp USES onnx_schema)
    target_link_libraries(tenon PRIVATE tenon_onnx_schema)
endif()
