tenon_add_part(library
    BuiltInBackends.cpp
    Model.cpp
    ModelFile.cpp
    TfLiteParser.cpp
    USES api tflite format reference neon)
target_compile_definitions(tenon_library PRIVATE TENON_VERSION="${PROJECT_VERSION}")
