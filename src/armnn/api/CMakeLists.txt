tenon_add_part(api
    BackendHelper.cpp
    Dot.cpp
    LayerFace.cpp
    LoadedNetwork.cpp
    Network.cpp
    OptimizedNetwork.cpp
    Profiler.cpp
    Runtime.cpp
    TypesUtils.cpp
    USES runtime json)
