"""The outcome of `check`, written for CI systems: one module for each format."""
