"""Potential, contexts, scorers, fusion, the learned ranker and evaluation."""
