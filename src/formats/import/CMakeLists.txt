tenon_add_part(import
    GraphBuilder.cpp
    Idioms.cpp
    ModelBytes.cpp
    USES flatbuffers ops)
