add_executable(bench-unwind unwind.c)
target_link_libraries(bench-unwind PRIVATE tacho-profile)

add_executable(bench-library library.c)
target_link_libraries(bench-library PRIVATE tacho-shared ${CMAKE_DL_LIBS})
add_executable(bench-interrupted interrupted.c)
