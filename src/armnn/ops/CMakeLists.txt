tenon_add_part(ops
    Broadcast.cpp
    Convolution.cpp
    Elementwise.cpp
    EvaluateElementwise.cpp
    Inference.cpp
    Movement.cpp
    Operators.cpp
    Pooling.cpp
    Validate.cpp
    USES graph)
