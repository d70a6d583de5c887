tenon_add_part(runtime
    BackendSettings.cpp
    CallerBuffers.cpp
    Compile.cpp
    Context.cpp
    Executable.cpp
    ExportedSymbols.cpp
    Log.cpp
    MemoryLayout.cpp
    Plan.cpp
    PluginLoader.cpp
    Registry.cpp
    State.cpp
    USES passes)
