tenon_add_part(tflite
    ElementwiseBuiltins.cpp
    ImportDetection.cpp
    ImportLstm.cpp
    Importer.cpp
    MovementBuiltins.cpp
    NetworkBuiltins.cpp
    OperatorNames.cpp
    ReadTfLite.cpp
    Sparsity.cpp
    TfLiteFile.cpp
    USES import)
tenon_add_schema(tenon_tflite TfLiteSchema.fbs)
