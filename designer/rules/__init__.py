"""The checks: one small registered function each, giving findings and fixes.

What only a fix needs is imported where the fix is made, so a sound design does not wait for it.
"""
