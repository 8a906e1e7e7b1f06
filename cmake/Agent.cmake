# Makes and installs libtacho-agent.so. It has no static form, since it must tell its own calls of the
# C library from the program's. For the same reason they are bound at once, and it is never unloaded.
set(agent_map ${PROJECT_SOURCE_DIR}/cmake/libtacho-agent.map)
sources_in(agent_sources agent)
add_library(tacho-agent-shared SHARED ${agent_sources})
set_target_properties(tacho-agent-shared PROPERTIES OUTPUT_NAME tacho-agent EXPORT_NAME tacho-agent
	VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${agent_map})
target_include_directories(tacho-agent-shared INTERFACE
	$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(tacho-agent-shared PRIVATE
	LINKER:--version-script=${agent_map},--no-undefined,--gc-sections,-z,now,-z,nodelete)
# It returns from signals into moved frames, which a shadow stack would not allow.
target_compile_options(tacho-agent-shared PRIVATE -fcf-protection=none)

# A sanitizer's runtime cannot be brought into a program that was built without it.
if(TACHO_SANITIZE)
	target_compile_options(tacho-agent-shared PRIVATE -fno-sanitize=all -O2)
	target_link_options(tacho-agent-shared PRIVATE -fno-sanitize=all)
endif()
if(TACHO_SANITIZE AND TACHO_PLAIN_BUILD)
	target_link_libraries(tacho-agent-shared PRIVATE
		${TACHO_PLAIN_BUILD}/internal/libtacho-profile.a
		${TACHO_PLAIN_BUILD}/internal/libtacho-core.a)
elseif(TACHO_SANITIZE)
	sources_in(agent_parts base system elf event ring unwind process recording symbol recorder)
	add_library(tacho-agent-parts STATIC ${agent_parts})
	set_target_properties(tacho-agent-parts PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
	target_compile_options(tacho-agent-parts PRIVATE -fno-sanitize=all -g0)
	target_link_libraries(tacho-agent-shared PRIVATE tacho-agent-parts)
else()
	# As files, so that the libraries that the rest of them needs are not linked.
	target_link_libraries(tacho-agent-shared PRIVATE
		$<TARGET_FILE:tacho-profile> $<TARGET_FILE:tacho-core>)
	add_dependencies(tacho-agent-shared tacho-profile)
endif()
add_dependencies(tacho tacho-agent-shared)

install(TARGETS tacho-agent-shared EXPORT tacho)
set(library_DESCRIPTION "Let a program profile itself")
install_pkg_config(tacho-agent)
