"""From scores to tables: grading, accuracy, flips, spread and captions."""
