tenon_add_part(ops
    Broadcast.cpp
    Convolution.cpp
    Elementwise.cpp
    EvaluateElementwise.cpp
    Filter.cpp
    Inference.cpp
    Movement.cpp
    Operators.cpp
    Pooling.cpp
    Validate.cpp
    USES graph)
