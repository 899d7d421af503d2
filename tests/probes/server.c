// SPDX-License-Identifier: GPL-2.0-only
/* What the example scripts expect: tenants' requests, a reload, replies on descriptor 3, a sort. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

#include "../workloads/dialogue.h"

#define REQUESTS 60
#define REPLIES 4

static volatile int *volatile config;

TRACED void reload_config(void)
{
	static int loaded;

	config = &loaded;
}

/* Every request fails but each third. */
TRACED int handle_request(int tenant, int request)
{
	return request % 3 ? -1 : 0;
}

TRACED int read_config(void)
{
	return *config;
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* Connects descriptor 3 to a listener of this process, on the loopback interface. */
static bool connect_to_self(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);

	close(3);

	int client = socket(AF_INET, SOCK_STREAM, 0), listener = socket(AF_INET, SOCK_STREAM, 0);

	return client == 3 && !bind(listener, &address, size) && !listen(listener, 1) &&
	       !getsockname(listener, &address, &size) && !connect(client, &address, size) &&
	       !setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

int main(int argc, char **argv)
{
	static int numbers[2000];

	if (argc > 1 && !strcmp(argv[1], "crash"))
		return read_config();
	for (int request = 0; request < REQUESTS; request++) {
		if (request == 20)
			reload_config();
		handle_request(41 + request % 2, request);
	}
	qsort(numbers, 10, sizeof(*numbers), compare);
	qsort(numbers, 2000, sizeof(*numbers), compare);
	if (!connect_to_self())
		return 1;
	for (int i = 0; i < REPLIES; i++)
		if (write(3, "reply", 5) != 5)
			return 1;
	return 0;
}
