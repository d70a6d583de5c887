tenon_add_backend(swapped Swapped.cpp)
tenon_add_backend(fatal Fatal.cpp)

add_library(failing_disk MODULE FailingDisk.cpp)

add_executable(make_models AnswerModels.cpp MakeModels.cpp)
target_link_libraries(make_models PRIVATE tenon_test_support)
set(folder ${PROJECT_BINARY_DIR}/tests/models)
file(MAKE_DIRECTORY ${folder})
add_custom_command(TARGET make_models POST_BUILD COMMAND make_models ${folder})
