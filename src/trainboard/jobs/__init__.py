"""Decisions about TFJobs. `plan.plan` is the way in. Nothing here does I/O."""
