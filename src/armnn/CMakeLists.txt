foreach(part system graph ops sdk rewrite plan run model)
    tenon_add_part(${part} ${part}/*.cpp)
endforeach()
tenon_add_part(api api/*.cpp USES json)

target_compile_definitions(tenon_model PRIVATE TENON_VERSION="${PROJECT_VERSION}")
