tenon_add_part(import
    FoldArithmetic.cpp
    FoldQuantization.cpp
    GraphBuilder.cpp
    Idioms.cpp
    ModelBytes.cpp
    Rewriter.cpp
    SinkTransposes.cpp
    USES flatbuffers ops)
