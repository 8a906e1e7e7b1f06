/* Whether the limits on locked memory and descriptors leave room for a recording. */
#pragma once

#include "doctor/checks.h"

struct finding check_locked_memory(struct trials *trials);
struct finding check_descriptors(struct trials *trials);
