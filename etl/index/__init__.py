"""The store as arrays in memory: the corpus, its postings and its co-occurrence."""
