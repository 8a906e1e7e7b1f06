/* Says why stacks were cut, with only the advice that would help the program in question. */
#pragma once

#include "recorder/capture.h"
#include "recorder/parcel.h"

/* Adds the parcel's cuts. Each text goes on from "N% of stacks". */
void cut_causes_add(struct limit_list *causes, const struct capture *capture,
		    const struct parcel *parcel);
