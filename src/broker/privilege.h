/* Giving up the capabilities that the broker does not need. */
#pragma once

#include "broker/policy.h"

/* For good, and with no way to gain others. Fails if one that is needed is missing. */
struct tacho_error *privilege_reduce(const struct policy *policy);
