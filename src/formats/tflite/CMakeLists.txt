tenon_add_part(tflite
    Builtins.cpp
    Importer.cpp
    OperatorNames.cpp
    ReadTfLite.cpp
    TfLiteFile.cpp
    USES files ops)
tenon_add_schema(tenon_tflite TfLiteSchema.fbs)
