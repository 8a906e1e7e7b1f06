/* The kernel's announcements of CPUs that come online. */
#pragma once

/* A descriptor that is readable when there is news; -1 if there can be none. */
int hotplug_listen(void);
/* The next CPU that has come online, or -1. It does not wait. */
int hotplug_next(int fd);
