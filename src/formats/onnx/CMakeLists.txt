tenon_add_part(onnx
    ElementwiseOperators.cpp
    Importer.cpp
    IndexOperators.cpp
    MatrixOperators.cpp
    MovementOperators.cpp
    OnnxFile.cpp
    QuantizedOperators.cpp
    ReadOnnx.cpp
    RecurrentOperators.cpp
    ReductionOperators.cpp
    ResizeOperators.cpp
    WindowOperators.cpp
    USES import onnx_schema)
target_link_libraries(tenon PRIVATE tenon_onnx_schema)
