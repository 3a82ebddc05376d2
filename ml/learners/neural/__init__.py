"""Networks, the max-minus objective and the training loop."""
