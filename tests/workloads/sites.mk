# SPDX-License-Identifier: GPL-2.0-only
$(BUILD)/tests/workloads/sites: tests/workloads/sites_shapes.S
$(BUILD)/tests/workloads/sites: WORKLOAD_FLAGS += tests/workloads/sites_shapes.S
