/* The mappings of counters' control pages. */
#pragma once

#include "count/counters.h"

/* What counters that are not mapped point to. It is never written. */
struct user_access *no_user_access(void);
