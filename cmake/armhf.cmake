# A toolchain for 32-bit Arm Linux from Debian's cross compiler and multiarch libraries. Tests run under qemu.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR armv7l)
set(CMAKE_CXX_COMPILER arm-linux-gnueabihf-g++)
set(CMAKE_LIBRARY_ARCHITECTURE arm-linux-gnueabihf)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE armhf)

# The oldest core with NEON, so that no newer instruction slips in.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-arm -cpu cortex-a8)
