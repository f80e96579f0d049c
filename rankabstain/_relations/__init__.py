"""Batches of valued relations: their closure, their best rankings and their scores.

Start with batches.py, which says what a relation is, and how a batch of them is read.
"""
