"""Analyses of tables of reads from studies that were run elsewhere."""
