# Builds for a guest. GUEST_TRIPLET names the compiler, which brings the C library, and GUEST_ROOT
# holds the other libraries.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES GUEST_TRIPLET GUEST_ROOT)

set(CMAKE_SYSTEM_NAME Linux)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${GUEST_TRIPLET})
set(CMAKE_C_COMPILER ${GUEST_TRIPLET}-gcc)

set(CMAKE_FIND_ROOT_PATH ${GUEST_ROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_SKIP_RPATH ON)
# Where the linker finds the libraries that those need, or name in a linker script.
set(early_libraries ${GUEST_ROOT}/lib/${GUEST_TRIPLET})
set(libraries ${GUEST_ROOT}/usr/lib/${GUEST_TRIPLET})
set(CMAKE_EXE_LINKER_FLAGS_INIT
	"-Wl,-rpath-link,${libraries}:${early_libraries} -L${libraries} -L${early_libraries}")
