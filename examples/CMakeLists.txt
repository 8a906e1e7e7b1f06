# Users build these with pkg-config. Here they are built for the compiler's and the linter's checks.
foreach(name count_region sample_self watch_sideband)
	add_executable(${name} ${name}.c)
	target_link_libraries(${name} PRIVATE tacho-shared)
endforeach()
add_executable(list_stacks list_stacks.c)
target_link_libraries(list_stacks PRIVATE tacho-profile-shared)
add_executable(profile_self profile_self.c)
target_link_libraries(profile_self PRIVATE tacho-agent-shared)
