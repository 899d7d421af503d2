// SPDX-License-Identifier: GPL-2.0-only
/* A struct that typed.c only declares. */
struct secret {
	char pad;
	long code;
};

struct secret *secret_new(void);

struct secret *secret_new(void)
{
	static struct secret secret;

	secret.code = 4242;
	return &secret;
}
