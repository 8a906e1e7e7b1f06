/* The hooks through which the agent learns how much CPU time a child has used. */
#pragma once

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

pid_t hooked_wait4(pid_t pid, int *status, int options, struct rusage *usage);
pid_t hooked_wait3(int *status, int options, struct rusage *usage);
pid_t hooked_waitpid(pid_t pid, int *status, int options);
pid_t hooked_wait(int *status);
int hooked_waitid(idtype_t type, id_t id, siginfo_t *info, int options);
int hooked_pclose(FILE *stream);
/* As system(). */
int children_run_shell(const char *command);
