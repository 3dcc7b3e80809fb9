"""All that notebooks 1 to 4 do not need. Delete one, and only its own names go."""
