"""Decisions about Viewers. `plan.plan` is the way in. Nothing here does I/O."""
