"""Torch modules that map encoded rows to logits."""
