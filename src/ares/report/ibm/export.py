"""Moved to `ares.report.fixed_files.export`."""

from ares.report.fixed_files.export import export, exporting

__all__ = ["export", "exporting"]
