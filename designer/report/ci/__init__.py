"""The outcome of `check`, written for CI systems."""
