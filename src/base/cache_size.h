/* The size of a cache in which a miss costs only time. */
#pragma once

/* A fuzzer's inputs are small and many: a tiny cache is quick to set up, and they collide in it. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define CACHE_SIZE_BITS(usual) 3
#else
#define CACHE_SIZE_BITS(usual) (usual)
#endif
