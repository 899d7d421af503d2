// SPDX-License-Identifier: GPL-2.0-only
/* Both ends of the control socket. Its name is abstract, so it goes with the process. */
#include "record/control.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "attach/target.h"
#include "base/diag.h"

#define COMMAND_PATIENCE_MS 5000

static struct sockaddr_un address_of(pid_t pid)
{
	struct sockaddr_un address = { AF_UNIX };

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "ptsnap/%d", pid);
	return address;
}

static struct ucred peer_of(int fd)
{
	struct ucred peer = { 0, -1, -1 };
	socklen_t size = sizeof(peer);

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	return peer;
}

int control_listen(void)
{
	AUTO(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = address_of(getpid());

	if (fd < 0 || bind(fd, (void *)&address, sizeof(address)) || listen(fd, SOMAXCONN))
		return fail_errno(-errno, "cannot listen for `ptsnap mark`");
	return TAKE_FD(fd);
}

int control_accept(int listen_fd, enum control_command *command)
{
	AUTO(close) int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	uid_t peer = peer_of(fd).uid, owner;
	gid_t group;
	u8 byte;

	invoking_user(&owner, &group);
	if (fd < 0 || (peer && peer != owner) ||
	    poll(&(struct pollfd){ fd, POLLIN }, 1, COMMAND_PATIENCE_MS) <= 0 ||
	    read(fd, &byte, 1) != 1 || (byte != CONTROL_OPEN && byte != CONTROL_CLOSE))
		return -EAGAIN;
	*command = byte;
	return TAKE_FD(fd);
}

void control_answer(int fd)
{
	send(fd, "", 1, MSG_NOSIGNAL);
	close(fd);
}

int control_send(pid_t pid, enum control_command command)
{
	AUTO(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = address_of(pid);
	char byte = command;

	if (fd < 0)
		return fail_errno(-errno, "cannot make a socket");
	if (connect(fd, (void *)&address, sizeof(address))) {
		diag("process %d is not a ptsnap that is recording a manual window", pid);
		diag_hint(
			"start one with --open=manual; --ready-fd gives its PID once it is ready");
		return -ESRCH;
	}
	if (send(fd, &byte, 1, MSG_NOSIGNAL) == 1 && read(fd, &byte, 1) == 1)
		return 0;
	diag("ptsnap %d did not take the mark", pid);
	diag_hint("it may have stopped; only root and the user who started it may send marks");
	return -EPERM;
}
