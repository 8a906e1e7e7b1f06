/* The hooks for starting another program, which gets the agent only if it can load it. */
#pragma once

#include <spawn.h>
#include <stdio.h>

int hooked_execve(const char *path, char *const *words, char *const *environment);
int hooked_execvpe(const char *name, char *const *words, char *const *environment);
int hooked_execveat(int directory, const char *name, char *const *words, char *const *environment,
		    int flags);
int hooked_fexecve(int fd, char *const *words, char *const *environment);
int hooked_execv(const char *path, char *const *words);
int hooked_execvp(const char *name, char *const *words);
int hooked_execl(const char *name, const char *first, ...);
int hooked_execle(const char *name, const char *first, ...);
int hooked_execlp(const char *name, const char *first, ...);

int hooked_posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
		       const posix_spawnattr_t *attributes, char *const *words,
		       char *const *environment);
int hooked_posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
			const posix_spawnattr_t *attributes, char *const *words,
			char *const *environment);
int hooked_addchdir(posix_spawn_file_actions_t *actions, const char *path);
int hooked_addfchdir(posix_spawn_file_actions_t *actions, int fd);
int hooked_system(const char *command);
FILE *hooked_popen(const char *command, const char *mode);
