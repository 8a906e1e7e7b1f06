/* Reads a file of the scratch directory as the reading commands do. */
#pragma once

void read_as_commands(const char *path);
