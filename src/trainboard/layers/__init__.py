"""Translations of outer kinds into the core ones, a module for each. Nothing here does I/O."""
