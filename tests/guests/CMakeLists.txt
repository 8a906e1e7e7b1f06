# What goes into a guest's /usr/bin. image.py builds it with toolchain.cmake.
require_library(CMOCKA cmocka cmocka.h)
add_custom_target(guest-programs)
add_dependencies(guest-programs tacho deep faults nap split)

# Each commands/NAME.c is a program of its own.
file(GLOB sources CONFIGURE_DEPENDS commands/*.c ../programs/family.c ../programs/jit.c
	../programs/borrower.c ../programs/short_threads.c)
foreach(source ${sources})
	get_filename_component(name ${source} NAME_WE)
	add_executable(guest-${name} ${source})
	set_target_properties(guest-${name} PROPERTIES OUTPUT_NAME ${name})
	target_link_libraries(guest-${name} PRIVATE tacho-core ${CMOCKA})
	add_dependencies(guest-programs guest-${name})
endforeach()

# Their functions must keep their frames, and they have stacks too small to bind a symbol on.
foreach(name unharmed cramped confined brief_threads)
	add_executable(guest-${name} ../programs/${name}.c)
	set_target_properties(guest-${name} PROPERTIES OUTPUT_NAME ${name})
	target_compile_options(guest-${name} PRIVATE -fno-optimize-sibling-calls)
	target_link_options(guest-${name} PRIVATE LINKER:-z,now)
	add_dependencies(guest-programs guest-${name})
endforeach()

if(GUEST_ROOT AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
	add_subdirectory(unwinding)
endif()
