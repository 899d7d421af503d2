# SPDX-License-Identifier: GPL-2.0-only
# The demo.

.PHONY: demo
demo:
	@BUILD=$(BUILD) scripts/demo
