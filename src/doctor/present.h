/* The catalog and the findings as text. */
#pragma once

#include "doctor/catalog.h"
#include "doctor/checks.h"

void present_catalog(const struct catalog *catalog, struct buffer *out);
void present_catalog_json(const struct catalog *catalog, struct buffer *out);
/* In at most 80 columns. */
void present_finding(const char *title, const struct finding *finding, struct buffer *out);
