"""The checks: one small registered function each, giving findings and fixes."""
