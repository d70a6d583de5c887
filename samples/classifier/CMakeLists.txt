cmake_minimum_required(VERSION 3.25)
project(Classifier LANGUAGES CXX)

if(NOT TARGET Tenon::tenon)
    find_package(Tenon REQUIRED)
endif()

# The default model goes into the program, as a list of bytes.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS digits/digits.tflite)
file(READ digits/digits.tflite bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
file(CONFIGURE OUTPUT DigitsModel.inc CONTENT "${bytes}\n")

find_path(STB_INCLUDE_DIR stb/stb_image.h REQUIRED)
add_executable(classify Classify.cpp)
target_include_directories(classify SYSTEM PRIVATE ${STB_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(classify PRIVATE Tenon::tenon)
