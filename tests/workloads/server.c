// SPDX-License-Identifier: GPL-2.0-only
/*
 * A small threaded web server with its own clients and database, for the demo and the tutorial.
 * It answers 400 requests for user profiles and exits. Three of them are slow.
 */
#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define WORKERS 2
#define REQUESTS_PER_CLIENT 200
#define ACTIVE_USERS 64
#define CACHE_SLOTS 256
#define DISK_LATENCY_NS 250000000
#define MESSAGE_SIZE 512

/* Keeps a function in the call tree. */
#define STEP __attribute__((noinline))

struct user {
	long id;
	char name[32];
};

struct request {
	long user_id;
	bool authorized;
};

struct connection {
	int fd;
	char input[MESSAGE_SIZE], output[MESSAGE_SIZE];
	size_t output_len;
};

static struct user cache[CACHE_SLOTS];
static pthread_rwlock_t cache_lock = PTHREAD_RWLOCK_INITIALIZER;
static int database_fd;
static pthread_mutex_t database_lock = PTHREAD_MUTEX_INITIALIZER;

static void send_message(int fd, const void *message, size_t size)
{
	if (write(fd, message, size) != (ssize_t)size)
		err(1, "write");
}

static long parse_number(const char *text)
{
	long number = 0;

	while (*text >= '0' && *text <= '9')
		number = 10 * number + (*text++ - '0');
	return number;
}

static const char *skip_prefix(const char *text, const char *prefix)
{
	while (*prefix && *text == *prefix)
		text++, prefix++;
	return *prefix ? NULL : text;
}

/* Returns the next line. */
STEP static const char *parse_line(const char *line, struct request *request)
{
	const char *id = skip_prefix(line, "GET /users/");

	if (id)
		request->user_id = parse_number(id);
	else if (skip_prefix(line, "Authorization: "))
		request->authorized = true;
	while (*line && *line++ != '\n')
		continue;
	return line;
}

STEP static bool parse_request(const char *text, struct request *request)
{
	while (*text && *text != '\r')
		text = parse_line(text, request);
	return request->user_id && request->authorized;
}

STEP static bool cache_find(long id, struct user *user)
{
	pthread_rwlock_rdlock(&cache_lock);
	*user = cache[id % CACHE_SLOTS];
	pthread_rwlock_unlock(&cache_lock);
	return user->id == id;
}

STEP static void cache_insert(const struct user *user)
{
	pthread_rwlock_wrlock(&cache_lock);
	cache[user->id % CACHE_SLOTS] = *user;
	pthread_rwlock_unlock(&cache_lock);
}

STEP static void query_database(long id, struct user *user)
{
	pthread_mutex_lock(&database_lock);
	send_message(database_fd, &id, sizeof(id));
	if (read(database_fd, user, sizeof(*user)) != sizeof(*user))
		err(1, "database");
	pthread_mutex_unlock(&database_lock);
}

STEP static void lookup_user(long id, struct user *user)
{
	if (cache_find(id, user))
		return;
	query_database(id, user);
	cache_insert(user);
}

STEP static void append(struct connection *connection, const char *text)
{
	while (*text && connection->output_len < MESSAGE_SIZE)
		connection->output[connection->output_len++] = *text++;
}

STEP static void render_profile(struct connection *connection, const struct user *user)
{
	append(connection, "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n");
	append(connection, "{\"name\": \"");
	append(connection, user->name);
	append(connection, "\"}\n");
}

/* Returns the HTTP status. */
STEP static int handle_request(struct connection *connection, long serial)
{
	struct request request = { 0 };
	struct user user;

	connection->output_len = 0;
	if (!parse_request(connection->input, &request)) {
		warnx("request %ld is malformed", serial);
		append(connection, "HTTP/1.1 400 Bad Request\r\n\r\n");
		return 400;
	}
	lookup_user(request.user_id, &user);
	render_profile(connection, &user);
	return 200;
}

static void *serve(void *fd)
{
	struct connection connection = { .fd = *(int *)fd };
	ssize_t size;

	for (long serial = 1; (size = read(connection.fd, connection.input, MESSAGE_SIZE - 1)) > 0;
	     serial++) {
		connection.input[size] = '\0';
		if (handle_request(&connection, serial) != 200)
			exit(1);
		send_message(connection.fd, connection.output, connection.output_len);
	}
	return NULL;
}

static struct user make_user(long id)
{
	struct user user = { .id = id };

	snprintf(user.name, sizeof(user.name), "user-%03ld", id);
	return user;
}

static void *run_database(void *fd)
{
	long id;

	while (read(*(int *)fd, &id, sizeof(id)) == sizeof(id)) {
		struct timespec seek = { .tv_nsec = DISK_LATENCY_NS };
		struct user user = make_user(id);

		while (nanosleep(&seek, &seek))
			continue;
		send_message(*(int *)fd, &user, sizeof(user));
	}
	return NULL;
}

/* Most requests are for active users. Every 130th is for one who has been away. */
static long pick_user(void)
{
	static long sent;
	long serial = __atomic_add_fetch(&sent, 1, __ATOMIC_RELAXED);

	return 101 + (serial % 130 ? serial % ACTIVE_USERS : ACTIVE_USERS + serial / 130);
}

static void *run_client(void *fd)
{
	char message[MESSAGE_SIZE];

	for (int i = 0; i < REQUESTS_PER_CLIENT; i++) {
		int size = snprintf(message, sizeof(message),
				    "GET /users/%ld HTTP/1.1\r\nHost: example.org\r\n"
				    "Accept: */*\r\nAuthorization: Bearer demo\r\n\r\n",
				    pick_user());

		send_message(*(int *)fd, message, size);
		if (read(*(int *)fd, message, sizeof(message)) <= 0)
			err(1, "client");
	}
	close(*(int *)fd);
	return NULL;
}

static pthread_t start(void *(*run)(void *), int *fd)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, fd))
		errx(1, "cannot start a thread");
	return thread;
}

static void connect_pair(int ends[2])
{
	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends))
		err(1, "socketpair");
}

int main(void)
{
	static int database[2], connections[WORKERS][2];
	pthread_t workers[WORKERS];

	for (long id = 101; id < 101 + ACTIVE_USERS; id++) {
		struct user user = make_user(id);

		cache_insert(&user);
	}
	connect_pair(database);
	database_fd = database[0];
	pthread_detach(start(run_database, &database[1]));
	for (int i = 0; i < WORKERS; i++) {
		connect_pair(connections[i]);
		workers[i] = start(serve, &connections[i][0]);
		pthread_detach(start(run_client, &connections[i][1]));
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	printf("served %d requests\n", WORKERS * REQUESTS_PER_CLIENT);
	return 0;
}
