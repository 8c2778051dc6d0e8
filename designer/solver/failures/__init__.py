"""What failures cost: one at a time, and at the rates at which they really come."""
