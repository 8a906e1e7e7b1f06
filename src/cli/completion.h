/*
 * What may come next on a command line, for the scripts in completions/.
 *
 * The first line says what to offer. After "words", each line is the whole of the last word, a tab
 * and a description. "files N" and "directories N" are to follow its first N bytes. "command N" is
 * a command line of its own, after the first N words.
 */
#pragma once

/* Takes the words after "tacho", the unfinished one last, and gives the exit status. */
int completion_show(char **words, int count);
