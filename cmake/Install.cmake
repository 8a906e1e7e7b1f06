# What is installed besides the libraries.
install(TARGETS tacho)
install(DIRECTORY include/tacho TYPE INCLUDE)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/tacho)
install(EXPORT tacho NAMESPACE tacho:: FILE tacho-config.cmake DESTINATION ${package_directory})
write_basic_package_version_file(tacho-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tacho-config-version.cmake DESTINATION ${package_directory})

install(FILES README.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(share ${CMAKE_INSTALL_DATAROOTDIR})
install(FILES completions/tacho.bash DESTINATION ${share}/bash-completion/completions RENAME tacho)
install(FILES completions/tacho.fish DESTINATION ${share}/fish/vendor_completions.d)
# Debian's zsh looks into the first under /usr/local, and into the second under /usr.
install(FILES completions/_tacho DESTINATION ${share}/zsh/site-functions)
install(CODE "
	if(CMAKE_INSTALL_PREFIX STREQUAL /usr)
		file(INSTALL \"${PROJECT_SOURCE_DIR}/completions/_tacho\"
			DESTINATION /usr/${share}/zsh/vendor-completions)
	endif()")

# The program writes its own manual pages.
if(NOT CMAKE_CROSSCOMPILING)
	install(CODE "
		set(program \"$<TARGET_FILE:tacho>\")
		set(mandir \"${CMAKE_INSTALL_MANDIR}\")
		include(\"${PROJECT_SOURCE_DIR}/cmake/WriteManual.cmake\")")
endif()
