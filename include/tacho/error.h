/*
 * Errors. A function that can fail returns one, or NULL on success; the caller frees it. The
 * library never prints and never exits.
 */
#ifndef TACHO_ERROR_H
#define TACHO_ERROR_H

#ifdef __cplusplus
#define TACHO_API extern "C" __attribute__((visibility("default")))
#else
#define TACHO_API __attribute__((visibility("default")))
#endif

struct tacho_error;

/* What failed and why. The strings live as long as the error. */
TACHO_API const char *tacho_error_message(const struct tacho_error *error);
/* What the user can do about it, or NULL. */
TACHO_API const char *tacho_error_remedy(const struct tacho_error *error);
/* The nearest errno value. */
TACHO_API int tacho_error_errno(const struct tacho_error *error);
/* Accepts NULL, as does every function that frees or closes. */
TACHO_API void tacho_error_free(struct tacho_error *error);

#endif
