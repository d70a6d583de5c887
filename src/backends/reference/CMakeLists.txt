tenon_add_part(reference
    RefBackend.cpp
    RefConvolution.cpp
    RefElementwise.cpp
    RefMovement.cpp
    RefPooling.cpp
    RefSoftmax.cpp)
