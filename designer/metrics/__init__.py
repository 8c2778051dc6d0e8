"""The numbers that a design is judged by. A Metric in any module here is found by `METRICS`."""
