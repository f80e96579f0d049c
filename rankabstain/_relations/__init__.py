"""Batches of valued relations: their closure, their best rankings and their scores."""
