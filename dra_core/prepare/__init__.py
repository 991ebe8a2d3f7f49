"""From counts to what a method takes in: quality control, scales, genes and neighbours."""
