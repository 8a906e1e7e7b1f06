/*
 * What the broker and its clients say to each other. A connection is a SOCK_SEQPACKET socket that
 * carries a greeting, one request and one reply; a refusal may take the greeting's place. The
 * client hangs up once it has mapped the ring.
 */
#pragma once

#include <sys/un.h>

#include "event/event.h"

enum {
	BROKER_VERSION = 1
};

enum broker_want {
	BROKER_WANTS_EVENT = 1,
	BROKER_WANTS_NAMED_EVENT,
	BROKER_WANTS_KERNEL_SYMBOLS,
};

enum broker_flag {
	BROKER_USER_MODE = 1 << 0,
	BROKER_KERNEL_MODE = 1 << 1,
	BROKER_HYPERVISOR_MODE = 1 << 2,
	BROKER_NOT_GUEST = 1 << 3,
	BROKER_NOT_HOST = 1 << 4,
	BROKER_NOT_IDLE = 1 << 5,
	BROKER_FREQUENCY = 1 << 6, /* `period` is in Hz */
	BROKER_MOST_PRECISE = 1 << 7,
	BROKER_KERNEL_STACKS = 1 << 8,
	BROKER_SIGTRAP = 1 << 9,
	BROKER_ALL_FLAGS = (1 << 10) - 1,
};

struct broker_request {
	uint32_t version, want;
	uint64_t challenge; /* the greeting's */
	int32_t tid, cpu;   /* the thread's id is the one in the client's pid namespace */
	uint32_t flags, precision;
	uint64_t period;
	uint32_t type, breakpoint_access;
	uint64_t config, breakpoint_address, breakpoint_length;
	char name[440]; /* terminated */
};
_Static_assert(sizeof(struct broker_request) == 512, "no padding");

/* The greeting, or the reply, which brings a descriptor unless it refuses. */
struct broker_reply {
	uint32_t version;
	int32_t errnum; /* EAGAIN asks the client to connect again a little later */
	uint64_t challenge;
	char message[304], remedy[192];
};
_Static_assert(sizeof(struct broker_reply) == 512, "no padding");

/* Whether a request gives the event in numbers. Every other goes by its name. */
bool broker_takes_by_number(uint32_t type);
struct tacho_error *broker_address(const char *path, struct sockaddr_un *out);
/* Neither blocks nor raises SIGPIPE. `fd` goes along unless it is -1. False, with errno. */
bool broker_send(int connection, const void *message, size_t size, int fd);
