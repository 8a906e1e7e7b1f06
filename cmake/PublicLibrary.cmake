# Makes and installs libNAME.so and libNAME.a. Both offer the functions of cmake/libNAME.map and no
# other symbol, so that nothing internal can clash with a user's names.
#
# public_library(NAME DESCRIPTION text FROM archive... [LINKS library...] [REQUIRES name]
#                [STATIC_FLAGS text])
function(public_library name)
	cmake_parse_arguments(PARSE_ARGV 1 library "" "DESCRIPTION;REQUIRES;STATIC_FLAGS" "FROM;LINKS")
	set(map ${PROJECT_SOURCE_DIR}/cmake/lib${name}.map)
	set(object ${PROJECT_BINARY_DIR}/CMakeFiles/lib${name}.o)
	set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${map})
	file(READ ${map} map_text)
	string(REGEX MATCHALL "tacho_[a-z_]+" functions "${map_text}")
	list(TRANSFORM functions PREPEND --undefined= OUTPUT_VARIABLE wanted)
	list(TRANSFORM functions PREPEND --keep-global-symbol= OUTPUT_VARIABLE kept)
	add_custom_command(OUTPUT ${object}
		COMMAND ${CMAKE_LINKER} -r ${wanted} -o ${object} ${library_FROM}
		COMMAND ${CMAKE_OBJCOPY} ${kept} ${object}
		DEPENDS ${library_FROM} ${map}
		COMMENT "Gathering lib${name}")
	# One owner for the command, or a parallel build would run it twice at once.
	add_custom_target(${name}-object DEPENDS ${object})

	add_library(${name}-shared SHARED ${object})
	add_library(${name}-static STATIC ${object})
	foreach(kind shared static)
		add_dependencies(${name}-${kind} ${name}-object)
		set_target_properties(${name}-${kind} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)
		target_include_directories(${name}-${kind} INTERFACE
			$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
			$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
		target_link_libraries(${name}-${kind} PRIVATE ${library_LINKS})
		if(library_REQUIRES)
			target_link_libraries(${name}-${kind} PUBLIC ${library_REQUIRES}-${kind})
		endif()
	endforeach()
	set_target_properties(${name}-shared PROPERTIES
		EXPORT_NAME ${name} VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${map})
	target_link_options(${name}-shared PRIVATE LINKER:--version-script=${map},--as-needed)
	if(NOT TACHO_SANITIZE)
		target_link_options(${name}-shared PRIVATE LINKER:--no-undefined)
	endif()
	install(TARGETS ${name}-shared ${name}-static EXPORT tacho)

	install_pkg_config(${name})
endfunction()

# It is written on installing, when the prefix is known. Takes the caller's library_* variables.
function(install_pkg_config name)
	install(CODE "
		set(name ${name})
		set(version ${PROJECT_VERSION})
		set(description \"${library_DESCRIPTION}\")
		set(requires \"${library_REQUIRES}\")
		set(static_flags \"${library_STATIC_FLAGS}\")
		set(libdir \"${CMAKE_INSTALL_LIBDIR}\")
		set(includedir \"${CMAKE_INSTALL_INCLUDEDIR}\")
		set(template \"${PROJECT_SOURCE_DIR}/cmake/library.pc.in\")
		include(\"${PROJECT_SOURCE_DIR}/cmake/WritePkgConfig.cmake\")")
endfunction()
