tenon_add_part(passes
    BinaryRequest.cpp
    ChannelsLast.cpp
    CompileSubgraph.cpp
    DeadLayers.cpp
    FoldConstants.cpp
    Fusion.cpp
    Lower.cpp
    Partition.cpp
    Resolve.cpp
    WorkloadFactory.cpp
    USES ops)
