/* What works on this machine for this user. Nothing is changed by finding out. */
#pragma once

#include "doctor/trial.h"

enum health {
	HEALTH_MISSING,
	HEALTH_LIMITED,
	HEALTH_GOOD,
};

/* The texts belong to the trials. */
struct finding {
	enum health health;
	const char *detail, *remedy; /* the remedy may be NULL */
};

struct check {
	const char *title;
	struct finding (*run)(struct trials *trials);
};

/* Ends in a zeroed one. */
extern const struct check checks[];
