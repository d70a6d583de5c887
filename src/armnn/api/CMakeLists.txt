tenon_add_part(api
    AddLayers.cpp
    ArmnnUtils.cpp
    BackendHelper.cpp
    Debugger.cpp
    Dot.cpp
    LayerFace.cpp
    LoadedNetwork.cpp
    Network.cpp
    OptimizedNetwork.cpp
    Profiler.cpp
    Runtime.cpp
    TypesUtils.cpp
    USES runtime json)
