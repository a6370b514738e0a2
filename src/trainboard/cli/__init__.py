"""The `trainboard` command."""
