"""Topological potential (Hu et al. 2012, §4) on plain arrays. Start at `solve`."""
