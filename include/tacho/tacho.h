/* libtacho: count and sample with Linux perf events. Build with `pkg-config --cflags --libs tacho`.
 */
#ifndef TACHO_TACHO_H
#define TACHO_TACHO_H

#include <tacho/counters.h>
#include <tacho/error.h>
#include <tacho/events.h>
#include <tacho/record.h>
#include <tacho/sampler.h>
#include <tacho/sideband.h>
#include <tacho/target.h>

#endif
