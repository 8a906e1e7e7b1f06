# Programs whose right profile is known, built as a distribution would: optimised, without frame
# pointers and without the project's own flags.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "" COMPILE_DEFINITIONS "" LINK_OPTIONS "")
foreach(name crowd deep faults nap split storm)
	add_executable(${name} ${name}.c)
	target_compile_options(${name} PRIVATE -O2 -fomit-frame-pointer)
	target_link_libraries(${name} PRIVATE Threads::Threads)
endforeach()
