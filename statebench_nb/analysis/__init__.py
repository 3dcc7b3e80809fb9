"""From scores to tables: grading, accuracy, flips, spread, power and baselines."""
