"""From tables to figures, files and notebook output."""
