"""A user's own files and questions, and formats for them."""
