"""Measuring: scores, intervals, comparisons, robustness and speed."""
