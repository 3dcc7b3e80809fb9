"""Chat, examples, letters, generated answers, and reading them."""
