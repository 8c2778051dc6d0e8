"""Where wires run: each by itself round the boxes, or gathered into buses."""
