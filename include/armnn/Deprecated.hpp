#pragma once

// For programs to mark their own names. Tenon marks none of Arm NN's.
#define ARMNN_DEPRECATED [[deprecated]]
#define ARMNN_DEPRECATED_MSG(message) [[deprecated(message)]]
#define ARMNN_DEPRECATED_MSG_REMOVAL_DATE(message, release) [[deprecated(message " (goes in " #release ")")]]
#define ARMNN_DEPRECATED_MSG_CHANGE_DATE(message, release) [[deprecated(message " (changes in " #release ")")]]
#define ARMNN_DEPRECATED_ENUM ARMNN_DEPRECATED
#define ARMNN_DEPRECATED_ENUM_MSG(message) ARMNN_DEPRECATED_MSG(message)

// The code between these two may use deprecated names without a warning.
#define ARMNN_NO_DEPRECATE_WARN_BEGIN \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wdeprecated-declarations\"")
#define ARMNN_NO_DEPRECATE_WARN_END _Pragma("GCC diagnostic pop")
#define ARMNN_SUPPRESS_DEPRECATE_WARNING(statement) \
    ARMNN_NO_DEPRECATE_WARN_BEGIN statement;        \
    ARMNN_NO_DEPRECATE_WARN_END
