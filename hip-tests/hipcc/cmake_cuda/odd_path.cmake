# Builds the target `plain` with a copy of the tree that the command line names.
set(tree "${CMAKE_CURRENT_BINARY_DIR}/o'brien, v1 (new) & é@~=!")
file(REMOVE_RECURSE "${tree}" project)
# hipcc finds its tree from its own file, so only that is no link.
file(COPY "${CMAKE_ARGV3}/bin" DESTINATION "${tree}")
foreach(folder cuda include lib)
  file(CREATE_LINK "${CMAKE_ARGV3}/${folder}" "${tree}/${folder}" SYMBOLIC)
endforeach()
set(ENV{CUDACXX} "${tree}/bin/nvcc")
execute_process(COMMAND ${CMAKE_COMMAND} -S "${CMAKE_CURRENT_LIST_DIR}" -B project COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${CMAKE_COMMAND} --build project --target plain COMMAND_ERROR_IS_FATAL ANY)
