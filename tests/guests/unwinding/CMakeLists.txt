# The single-stepping test, and programs to unwind in each way that arm64 code is commonly built.
set(unit ${PROJECT_SOURCE_DIR}/tests/unit)
add_executable(test_stepping ${unit}/test_stepping.c ${unit}/support/binaries.c
	${unit}/support/check.c ${unit}/support/tracee.c)
target_link_libraries(test_stepping PRIVATE tacho-profile ${CMOCKA})
add_dependencies(guest-programs test_stepping)

function(add_variants source)
	get_filename_component(name ${source} NAME_WE)
	set(plain -fno-omit-frame-pointer)
	set(frameless -fomit-frame-pointer)
	set(signed -mbranch-protection=standard)
	foreach(variant plain frameless signed)
		add_executable(${name}-${variant} ${PROJECT_SOURCE_DIR}/${source})
		set_target_properties(${name}-${variant} PROPERTIES
			COMPILE_OPTIONS "-O2;${${variant}};${ARGN}")
		add_dependencies(guest-programs ${name}-${variant})
	endforeach()
endfunction()
add_variants(tests/guests/unwinding/signature.c)
add_variants(workloads/deep.c)
add_variants(workloads/split.c)
add_variants(tests/programs/shapes.c -fno-builtin -fno-optimize-sibling-calls)

string(APPEND CMAKE_RUNTIME_OUTPUT_DIRECTORY /unit/programs)
add_subdirectory(${unit}/programs tours)
add_dependencies(test_stepping traced-programs)
